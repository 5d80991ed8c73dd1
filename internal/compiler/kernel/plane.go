package kernel

import "github.com/csbo/csbo/internal/compiler/prim"

// plane maps a channel to a plane: by runs, and then with zeros where the window meets padding.
type plane struct {
	runs    []run
	step    int
	padding []int32
}

// run puts count pixels, a step apart, side by side in a plane.
type run struct{ at, pixel, count int }

// newPlane takes across pixels from each source row, a step apart from column left.
func newPlane(sources []int, left, step, across, height, width int) plane {
	p := plane{step: step}
	for r, y := range sources {
		first, end := prim.Within(left, step, across, width)
		if y < 0 || y >= height {
			end = first
		}
		for x := range across {
			if x < first || x >= end {
				p.padding = append(p.padding, int32(r*across+x))
			}
		}
		next, last := run{r*across + first, y*width + left + first*step, end - first}, len(p.runs)-1
		switch {
		case next.count == 0:
		case last >= 0 && step == 1 && next.at-p.runs[last].at == next.pixel-p.runs[last].pixel: // only padding lies between
			p.runs[last].count = next.at + next.count - p.runs[last].at
		default:
			p.runs = append(p.runs, next)
		}
	}
	return p
}

func (p *plane) unfold(to, pixels []float64) {
	for _, r := range p.runs {
		if p.step == 1 {
			copy(to[r.at:][:r.count], pixels[r.pixel:])
			continue
		}
		for x := range r.count {
			to[r.at+x] = pixels[r.pixel+x*p.step]
		}
	}
	for _, at := range p.padding {
		to[at] = 0
	}
}

func (p *plane) fold(isa *ISA, from, pixels []float64) {
	for _, at := range p.padding {
		from[at] = 0
	}
	for _, r := range p.runs {
		if p.step == 1 {
			isa.AddScaled(pixels[r.pixel:][:r.count], pixels[r.pixel:], 1, from[r.at:])
			continue
		}
		for x := range r.count {
			pixels[r.pixel+x*p.step] += from[r.at+x]
		}
	}
}
