package step

import (
	"cmp"
	"math"
	"slices"

	"github.com/csbo/csbo/internal/numeric"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// Requirement is Size elements r, each with r ≤ 0 or r = 0.
type Requirement struct {
	Size     int
	Equality bool
	// OnAverage says that r is a mean over the contexts. Otherwise it holds in each, and Alike says that it is the same in all.
	OnAverage, Alike bool
}

// Augmented is the augmented Lagrangian of Powell, Hestenes and Rockafellar. It adds λr + ½ρr² to F for each element that binds.
// Whenever that sum has been minimised, λ moves to λ + ρr, and ρ grows unless r has shrunk (Birgin and Martínez, 2014).
type Augmented struct {
	requirements []Requirement
	elements     []element
	// separate counts the elements that have a multiplier in each context.
	separate  int
	tolerance float64

	// These have a number for each element, and then the separate ones of each context.
	multipliers, trial, here []float64
	// terms are the sizes of each element's terms at here.
	terms []float64
	// For each requirement, ρ is unit·stiffness/scale², and lastMiss is its miss at the last update.
	unit                       float64
	stiffness, scale, lastMiss []float64
}

// element has its place among the separate ones, or −1.
type element struct{ requirement, place int }

const (
	// The first stiffness makes a miss of a requirement's own size cost several times what x can change in F.
	firstStiffness, stiffer = 10, 10
	// Up to mildStiffness, a rough minimum is reason enough for more. At mostStiffness, F is lost beside the penalty.
	mildStiffness, mostStiffness = 1e4, 1e12
	// shrunk is the share of a miss that may be left after an update.
	shrunk = 0.25
)

// NewAugmented takes the share of its terms by which a requirement may be missed. It adds nothing to F until it is calibrated.
func NewAugmented(requirements []Requirement, tolerance float64) *Augmented {
	a := &Augmented{requirements: requirements, tolerance: tolerance}
	for i, r := range requirements {
		for range r.Size {
			e := element{i, -1}
			if !r.OnAverage && !r.Alike {
				e.place, a.separate = a.separate, a.separate+1
			}
			a.elements = append(a.elements, e)
		}
		a.stiffness, a.scale, a.lastMiss = append(a.stiffness, firstStiffness), append(a.scale, 0), append(a.lastMiss, math.Inf(1))
	}
	a.terms = make([]float64, len(a.elements))
	return a
}

// Resize makes room for more contexts.
func (a *Augmented) Resize(contexts int) {
	for _, v := range []*[]float64{&a.multipliers, &a.trial, &a.here} {
		*v = append(*v, make([]float64, max(len(a.elements)+contexts*a.separate-len(*v), 0))...)
	}
}

func (a *Augmented) rho(requirement int) float64 {
	scale := cmp.Or(a.scale[requirement], 1)
	return a.unit * a.stiffness[requirement] / scale / scale
}

// weight is the multiplier that a level implies.
func (a *Augmented) weight(requirement int, multiplier, level float64) float64 {
	if w := multiplier + a.rho(requirement)*level; w > 0 || w < 0 && a.requirements[requirement].Equality {
		return w
	}
	return 0
}

// NeedsMeans says that [Augmented.SetMeans] must come before the contexts are weighed.
func (a *Augmented) NeedsMeans() bool {
	return slices.ContainsFunc(a.requirements, func(r Requirement) bool { return r.OnAverage })
}

// SetMeans takes the means of the levels over the contexts, at the trial point.
func (a *Augmented) SetMeans(levels []float64) { copy(a.trial, levels) }

// Weigh sets the derivatives of a context's penalty in its levels, and returns that penalty. Contexts may be weighed side by side.
func (a *Augmented) Weigh(context int, levels, weights []float64) (penalty float64) {
	for j, e := range a.elements {
		at, level := j, levels[j]
		if e.place >= 0 {
			at = len(a.elements) + context*a.separate + e.place
			a.trial[at] = level
		} else if a.requirements[e.requirement].OnAverage {
			level = a.trial[j]
		}
		multiplier := a.multipliers[at]
		weights[j] = a.weight(e.requirement, multiplier, level)
		if weights[j] != 0 {
			penalty += (multiplier+weights[j])/2*level + weights[j]*(levels[j]-level)
		} else if multiplier != 0 {
			penalty -= multiplier * multiplier / (2 * a.rho(e.requirement))
		}
	}
	return penalty
}

// Separate is the levels that Weigh has noted, with an equal part for each context.
func (a *Augmented) Separate() []float64 { return a.trial[len(a.elements):] }

// Accept makes the trial point, whose means are set, the present one. It takes the sizes of its terms.
func (a *Augmented) Accept(terms []float64) {
	copy(a.here, a.trial)
	for j, size := range terms {
		if !numeric.Finite(size) { // An infinite limit is none.
			size = 0
		}
		a.terms[j] = size
	}
}

// each visits every level, with its index in the vectors and its element's.
func (a *Augmented) each(visit func(at, j, requirement int)) {
	for j, e := range a.elements {
		if e.place < 0 {
			visit(j, j, e.requirement)
			continue
		}
		for at := len(a.elements) + e.place; at < len(a.here); at += a.separate {
			visit(at, j, e.requirement)
		}
	}
}

// Violation is the most by which the trial point breaks a requirement.
func (a *Augmented) Violation() (worst float64) {
	a.each(func(at, _, requirement int) {
		if worst = max(worst, a.trial[at]); a.requirements[requirement].Equality {
			worst = max(worst, -a.trial[at])
		}
	})
	return worst
}

// misses has for each requirement its worst violation, or slack under a multiplier, as a share of its terms.
// gap is about how much an update would add to the Lagrangian.
func (a *Augmented) misses() (misses []float64, gap float64) {
	const floor = 1e-2 // of the scale, for terms that vanish
	misses = make([]float64, len(a.requirements))
	a.each(func(at, j, requirement int) {
		rho, miss := a.rho(requirement), a.here[at]
		if !a.requirements[requirement].Equality {
			miss = max(miss, -a.multipliers[at]/rho)
		}
		misses[requirement] = max(misses[requirement], math.Abs(miss)/(a.terms[j]+floor*cmp.Or(a.scale[requirement], 1)))
		if at != j {
			rho *= float64(a.separate) / float64(len(a.here)-len(a.elements))
		}
		gap += rho * miss * miss / 2
	})
	return misses, gap
}

// Unmet lists the requirements that the present point misses. Once ρ can do no more, the root of the tolerance is enough.
func (a *Augmented) Unmet() (unmet []int) {
	misses, _ := a.misses()
	for i, miss := range misses {
		if !(miss <= a.tolerance || a.stiffness[i] >= mostStiffness && miss*miss <= a.tolerance) {
			unmet = append(unmet, i)
		}
	}
	return unmet
}

// Strained says that a stiff penalty has left a requirement missed by more than that share of its terms.
func (a *Augmented) Strained(share float64) bool {
	misses, _ := a.misses()
	for i, miss := range misses {
		if a.stiffness[i] >= mildStiffness && miss > share {
			return true
		}
	}
	return false
}

// Hopeless says that a minimum that misses a requirement has the least violation nearby.
func (a *Augmented) Hopeless() bool {
	return slices.ContainsFunc(a.Unmet(), func(i int) bool { return a.stiffness[i] >= mostStiffness })
}

// Ripe says that an update need not wait for a checked minimum, since so little is left to fall beside what it would add.
func (a *Augmented) Ripe(left float64) bool {
	const share = 1e-3
	misses, gap := a.misses()
	unmet := a.Unmet()
	return unmet != nil && left <= share*gap && !slices.ContainsFunc(unmet, func(i int) bool {
		return a.stiffness[i] >= mildStiffness && misses[i] > shrunk*a.lastMiss[i]
	})
}

// Calibrated reports whether [Augmented.Calibrate] has been called.
func (a *Augmented) Calibrated() bool { return a.unit > 0 }

// Calibrate takes about how much x can change F.
func (a *Augmented) Calibrate(unit float64) {
	a.unit = unit
	a.rescale()
}

func (a *Augmented) rescale() {
	for j, e := range a.elements {
		a.scale[e.requirement] = max(a.scale[e.requirement], a.terms[j])
	}
}

// Update moves the multipliers, and stiffens the requirements whose misses have not shrunk.
func (a *Augmented) Update() {
	misses, _ := a.misses()
	unmet := a.Unmet()
	a.each(func(at, _, requirement int) { a.multipliers[at] = a.weight(requirement, a.multipliers[at], a.here[at]) })
	for _, i := range unmet {
		if misses[i] > shrunk*a.lastMiss[i] {
			a.stiffness[i] *= stiffer
		}
	}
	copy(a.lastMiss, misses)
	a.rescale()
}

// Stiffen is for a Lagrangian that falls without bound. It reports false once that cannot help.
func (a *Augmented) Stiffen() (changed bool) {
	for i, stiffness := range a.stiffness {
		if stiffness < mostStiffness {
			a.stiffness[i], changed = stiffness*stiffer*stiffer, true
		}
	}
	return changed
}

// Soften is for a new sample of contexts, whose minimum lies elsewhere. Multipliers that could not meet the last say nothing of it.
func (a *Augmented) Soften() {
	if a.Hopeless() {
		clear(a.multipliers)
		clear(a.stiffness)
	}
	for i := range a.stiffness {
		a.stiffness[i], a.lastMiss[i] = max(a.stiffness[i]/stiffer, firstStiffness), math.Inf(1)
	}
}

// Persist saves or loads all but the trial point. The number of contexts must be right.
func (a *Augmented) Persist(s *checkpoint.State) {
	s.Number("augmented/unit", &a.unit)
	for i, v := range [][]float64{a.multipliers, a.here, a.terms, a.stiffness, a.scale, a.lastMiss} {
		s.Array("augmented/"+[]string{"multipliers", "levels", "terms", "stiffness", "scale", "miss"}[i], []int{len(v)}, v)
	}
}
