package main

import "slices"

// recording keeps the operations of a function of register 0, to emit them on other registers.
// A long function is one chain of operations, and a processor does not look far enough ahead to overlap two.
type recording struct {
	target
	// scratch lists the other registers that it uses.
	scratch []vec
	steps   []func(rename func(value) value)
}

func (g *generator) record(function func()) *recording {
	r := &recording{target: g.target}
	g.target = r
	function()
	g.target = r.target
	return r
}

func (r *recording) note(out value) {
	if v := out.(vec); v != 0 && !slices.Contains(r.scratch, v) {
		r.scratch = append(r.scratch, v)
	}
}

func (r *recording) do(op opcode, out value, args ...value) {
	r.note(out)
	r.steps = append(r.steps, func(rename func(value) value) {
		renamed := make([]value, len(args))
		for i, arg := range args {
			renamed[i] = rename(arg)
		}
		r.target.do(op, rename(out), renamed...)
	})
}

func (r *recording) choose(out, a vec, p predicate, b, yes value, no vec) {
	r.note(out)
	r.steps = append(r.steps, func(rename func(value) value) {
		r.target.choose(rename(out).(vec), rename(a).(vec), p, rename(b), rename(yes), rename(no).(vec))
	})
}

// copies is how many vectors the registers have room for.
func (r *recording) copies() int { return min(int(chooseScratch)/(1+len(r.scratch)), 2) }

// interleave applies the function to each of the first registers, an operation at a time.
func (r *recording) interleave(vectors vec) {
	for _, step := range r.steps {
		for i := range vectors {
			step(func(v value) value {
				switch register, ok := v.(vec); {
				case !ok:
					return v
				case register == 0:
					return i
				default:
					return vectors*vec(1+slices.Index(r.scratch, register)) + i
				}
			})
		}
	}
}
