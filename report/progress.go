package report

import (
	"io"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	redrawInterval = 100 * time.Millisecond
	barSteps       = 1000
	barWidth       = 20
	// barColumns is the room for the bar, its percentage and its times.
	barColumns = barWidth + 26
)

// Progress is a progress bar. It is safe for concurrent use. A nil or zero
// Progress draws nothing.
type Progress struct {
	mu sync.Mutex
	// bar is nil if the output is not a terminal, and after Close.
	bar         *progressbar.ProgressBar
	statusWidth int
	now         func() time.Time
	drawn       time.Time
}

// NewProgress returns a bar that draws on w, usually os.Stderr, if w is a
// terminal. Otherwise it writes nothing, so logs and pipes stay clean.
func NewProgress(w io.Writer) *Progress {
	file, ok := w.(interface{ Fd() uintptr })
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return &Progress{}
	}
	columns, _, err := term.GetSize(int(file.Fd()))
	if err != nil || columns <= 0 {
		columns = 80
	}
	return newProgress(w, columns, time.Now)
}

func newProgress(w io.Writer, columns int, now func() time.Time) *Progress {
	bar := progressbar.NewOptions(barSteps,
		progressbar.OptionSetWriter(w),
		progressbar.OptionSetWidth(barWidth),
		progressbar.OptionShowDescriptionAtLineEnd(),
		progressbar.OptionSetElapsedTime(true),
	)
	bar.StartWithoutRender()
	return &Progress{bar: bar, statusWidth: max(columns-barColumns, 0), now: now}
}

// Update shows the fraction of the budget that is spent, from 0 to 1, and a
// short status. It redraws at most ten times a second, so it is cheap enough to
// call on every iteration.
func (p *Progress) Update(fraction float64, status string) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar == nil {
		return
	}
	now := p.now()
	if now.Sub(p.drawn) < redrawInterval {
		return
	}
	p.drawn = now
	steps := 0
	if fraction > 0 {
		// A full bar would stop drawing, so the last step is left for Close.
		steps = int(min(fraction*barSteps, barSteps-1))
	}
	// A line that wraps cannot be erased.
	text := []rune(strings.Join(strings.Fields(status), " "))
	// A bar that cannot be drawn is no reason to stop a run.
	_ = p.bar.Set(steps)
	p.bar.Describe(string(text[:min(len(text), p.statusWidth)]))
}

// Close erases the bar. Later calls of Update and Close do nothing.
func (p *Progress) Close() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
