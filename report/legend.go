package report

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	rowHeight   vg.Length = 16
	sampleWidth vg.Length = 34
	labelGap    vg.Length = 8
)

// legend lies below the charts, where it hides no curve. The zero value takes no room.
type legend struct {
	keys    []key
	caption string
}

type key struct {
	label string
	style int
}

func legendText() text.Style {
	return text.Style{Color: color.Black, Font: sans(10), YAlign: text.YCenter, Handler: plot.DefaultTextHandler}
}

func (l legend) columnWidth() vg.Length {
	var widest vg.Length
	for _, k := range l.keys {
		widest = max(widest, legendText().Width(k.label))
	}
	return sampleWidth + widest + 3*labelGap
}

func (l legend) leastWidth() vg.Length {
	return max(l.columnWidth(), legendText().Width(l.caption)) + 2*chartMargin
}

func (l legend) rows(width vg.Length) int {
	columns := max(int((width-2*chartMargin)/l.columnWidth()), 1)
	return (len(l.keys) + columns - 1) / columns
}

func (l legend) height(width vg.Length) vg.Length {
	rows := l.rows(width)
	if l.caption != "" {
		rows++
	}
	if rows == 0 {
		return 0
	}
	return vg.Length(rows)*rowHeight + chartMargin
}

// draw fills the columns from top to bottom, centred at the foot of the canvas.
func (l legend) draw(c draw.Canvas, width vg.Length) {
	rows, columnWidth := max(l.rows(width), 1), l.columnWidth()
	left, top := (width-vg.Length((len(l.keys)+rows-1)/rows)*columnWidth)/2+labelGap, l.height(width)-rowHeight/2
	for i, k := range l.keys {
		x, y := left+vg.Length(i/rows)*columnWidth, top-vg.Length(i%rows)*rowHeight
		c.StrokeLine2(lineStyle(k.style), x, y, x+sampleWidth, y)
		c.DrawGlyph(markerStyle(k.style), vg.Point{X: x + sampleWidth, Y: y})
		c.FillText(legendText(), vg.Point{X: x + sampleWidth + labelGap, Y: y}, k.label)
	}
	caption := legendText()
	caption.Color, caption.XAlign = color.Gray{Y: 0x50}, text.XCenter
	c.FillText(caption, vg.Point{X: width / 2, Y: chartMargin + rowHeight/4}, l.caption)
}
