package numeric

import "math"

// The constants are those of Nocedal and Wright, chapter 3, and of Hager and Zhang (2005).
const (
	// SufficientDecrease is the share of the fall that the slope promises, which a step must keep.
	SufficientDecrease = 1e-4
	curvatureCondition = 0.9
	approximateWolfe   = 0.8
	// Rounding is the share of a computed function's value below which a change means nothing.
	Rounding = 1e-14

	expansion  = 4
	mostTrials = 60
	// narrow is the relative width of a bracket that can hold only a kink or a jump.
	narrow = 1e-3
	// A parabola's tangents cross half way. Before early, the slope has turned too soon for one.
	early = 0.25
)

// LineSearch looks for a step that meets the weak Wolfe conditions, which also suit
// a function with kinks (Lewis and Overton, 2013). The caller evaluates each trial.
type LineSearch struct {
	// Length is that of the next trial. Short was too short, or is 0, and Long too long, or is infinite.
	Length, Short, Long float64
	Trials              int
	// AtShort and AtLong are the tangents there.
	AtShort, AtLong Tangent
}

// Tangent is the rise at some length, and the slope for each unit of length.
type Tangent struct{ Rise, Slope float64 }

// NewLineSearch begins with a step of the given length.
func NewLineSearch(length float64) LineSearch { return LineSearch{Length: length, Long: math.Inf(1)} }

// Trial is what one step did.
type Trial struct {
	// Rise is the change of the value, and NaN outside the function's domain. Noise is the change that means nothing.
	Rise, Noise float64
	// Before and After are the products of the step with the gradients at its ends.
	Before, After float64
	// Limited says that no longer step is allowed.
	Limited bool
}

// Descends reports whether the step lowered the function. Where the rise is lost in noise, the slopes alone decide.
func (t Trial) Descends() bool {
	return t.Before < 0 && Finite(t.Rise+t.After) &&
		(t.Rise <= SufficientDecrease*t.Before || t.Rise <= t.Noise && -t.Before <= 100*t.Noise && t.After <= -approximateWolfe*t.Before)
}

// Outcome is the state of a search after a trial.
type Outcome int

// The outcomes.
const (
	// Searching asks for a trial of the new Length.
	Searching Outcome = iota
	// Accepted says that the last trial is the step to take.
	Accepted
	// Failed says that no step descends.
	Failed
	// Unbounded says that the function fell as steeply at every length.
	Unbounded
)

// Judge takes the trial of the present Length.
func (s *LineSearch) Judge(t Trial) Outcome {
	s.Trials++
	bracketed := !math.IsInf(s.Long, 1)
	if s.Short == 0 {
		s.AtShort = Tangent{0, t.Before / s.Length}
	}
	switch {
	case !t.Descends():
		s.Long, s.AtLong = s.Length, Tangent{t.Rise, t.After / s.Length}
	case t.After >= curvatureCondition*t.Before || t.Limited:
		return Accepted
	case s.Long <= s.Length*(1+narrow) || bracketed && s.Trials > mostTrials/2:
		if t.Rise < -t.Noise { // The slopes alone cannot be trusted if they never level off.
			return Accepted
		}
		return Failed
	default:
		s.Short, s.AtShort = s.Length, Tangent{t.Rise, t.After / s.Length}
	}
	kink, found := s.kink(t.Noise)
	switch {
	case s.Trials == mostTrials && math.IsInf(s.Long, 1):
		return Unbounded
	case s.Trials == mostTrials:
		return Failed
	case math.IsInf(s.Long, 1):
		s.Length *= expansion
	case s.Short == 0 && found && kink < early*s.Long:
		s.Length = kink
	case s.Short == 0:
		s.Length *= s.cut(t)
	case s.Long <= s.Short*(1+narrow) || s.Trials >= mostTrials/2:
		s.Length = s.Short
	case found && s.Trials%2 == 0: // Tangents close in slowly on a steep wall, so every other trial bisects.
		s.Length = kink
	default:
		s.Length = math.Sqrt(s.Short) * math.Sqrt(s.Long)
	}
	return Searching
}

// kink is a length just past where the bracket's tangents cross (Lemaréchal and Mifflin, 1982), so that its slope has turned.
func (s *LineSearch) kink(noise float64) (length float64, found bool) {
	const givenBack = 1e-2 // of the fall
	short, long := s.AtShort, s.AtLong
	cross := s.Short + (long.Rise-short.Rise-long.Slope*(s.Long-s.Short))/(short.Slope-long.Slope)
	fall := -short.Rise - short.Slope*(cross-s.Short)
	length = cross + givenBack*fall/max(long.Slope, -short.Slope)
	return length, long.Slope > 0 && fall > noise && cross > s.Short && length < s.Long
}

// cut is the share of a failed step at which the parabola through its ends is least.
// Each failure allows a deeper cut, so that a step in the wrong units costs few trials.
func (s *LineSearch) cut(t Trial) float64 {
	const deepest = 4
	share := t.Before / (2 * (t.Before - t.Rise))
	if t.Rise <= t.Noise {
		share = t.Before / (t.Before - t.After)
	}
	if !(share > 0) {
		return 0.1
	}
	return min(max(share, math.Pow10(-min(s.Trials, deepest))), 0.5)
}
