package parallel

import "time"

// Race does work in whichever of two equivalent ways has lately been faster.
type Race struct {
	// Ways each do some items, in order.
	Ways [2]func(items []float64) error

	// pace is the time for each item. A way not yet tried has 0.
	pace [2]float64
	// debt is the time to spend on the faster way before the slower is tried again.
	debt time.Duration
}

// Run does all the items, of which at most trial go to the slower way.
func (r *Race) Run(items []float64, trial int) error {
	const timeInTrials = 1.0 / 32
	if r.debt <= 0 {
		trial = min(trial, len(items))
		took, err := r.time(1-r.faster(), items[:trial])
		if r.debt, items = time.Duration(float64(took)/timeInTrials), items[trial:]; err != nil || len(items) == 0 {
			return err
		}
	}
	took, err := r.time(r.faster(), items)
	r.debt -= took
	return err
}

func (r *Race) faster() int {
	if r.pace[1] < r.pace[0] {
		return 1
	}
	return 0
}

func (r *Race) time(way int, items []float64) (time.Duration, error) {
	began := time.Now()
	err := r.Ways[way](items)
	took := time.Since(began)
	// One slow run is usually noise, so bad news counts for less than good.
	if pace := float64(took) / float64(len(items)); r.pace[way] == 0 || pace < r.pace[way] {
		r.pace[way] = pace
	} else {
		r.pace[way] += (pace - r.pace[way]) / 4
	}
	return took, err
}
