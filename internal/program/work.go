package program

// Work counts draws, steps and derivatives. It converts to solvers.Counts, which documents the fields.
type Work struct {
	Contexts, Samples              int64
	InnerSteps                     int64
	GradXF, GradXG, GradYF, GradYG int64
	HessYY, HessXY                 int64
}

// WorkFields is the number of counts.
const WorkFields = 9

// Fields lists the counts in the order of their declaration.
func (w *Work) Fields() [WorkFields]*int64 {
	return [...]*int64{&w.Contexts, &w.Samples, &w.InnerSteps, &w.GradXF, &w.GradXG, &w.GradYF, &w.GradYG, &w.HessYY, &w.HessXY}
}

// Add adds other.
func (w *Work) Add(other Work) { w.AddTimes(1, &other) }

// AddTimes adds n times other.
func (w *Work) AddTimes(n int64, other *Work) {
	w.Contexts += n * other.Contexts
	w.Samples += n * other.Samples
	w.InnerSteps += n * other.InnerSteps
	w.GradXF += n * other.GradXF
	w.GradXG += n * other.GradXG
	w.GradYF += n * other.GradYF
	w.GradYG += n * other.GradYG
	w.HessYY += n * other.HessYY
	w.HessXY += n * other.HessXY
}
