package picture

import (
	"bytes"
	"image"
	"image/color"
	"math"
)

// Read decodes the image at the given size into planes, which has room for one
// plane of grey or for three of red, green and blue, each row by row.
func (h Header) Read(planes []float64, size image.Point) error {
	content, err := h.file.read()
	if err != nil {
		return err
	}
	decoded, _, err := image.Decode(bytes.NewReader(content))
	if err != nil {
		return errDamaged(err)
	}
	// Every image of the standard library has this method, which does not allocate.
	stored, area := decoded.(image.RGBA64Image), size.X*size.Y
	for i := range area {
		left, right := span(i%size.X, size.X, h.Size.X, h.mirrorX)
		top, bottom := span(i/size.X, size.Y, h.Size.Y, h.mirrorY)
		box := image.Rect(left, top, right, bottom)
		if h.swap {
			box = image.Rect(top, left, bottom, right)
		}
		red, green, blue := sum(stored, box)
		white := math.MaxUint16 * float64(box.Dx()*box.Dy())
		if len(planes) == area {
			planes[i] = (299*red + 587*green + 114*blue) / (1000 * white) // Luma, by ITU-R BT.601.
		} else {
			planes[i], planes[area+i], planes[2*area+i] = red/white, green/white, blue/white
		}
	}
	return nil
}

// span returns which of n old pixels make up pixel i of m new ones: those whose
// centres lie in it or, when enlarging, the one in which its own centre lies.
func span(i, m, n int, mirror bool) (from, to int) {
	from, to = (2*i*n+m)/(2*m), (2*(i+1)*n+m)/(2*m)
	if m > n {
		from = (2*i + 1) * n / (2 * m)
		to = from + 1
	}
	if mirror {
		return n - to, n - from
	}
	return from, to
}

// chromaShift is the logarithm of how many pixels of a row share their chroma.
var chromaShift = [...]uint{image.YCbCrSubsampleRatio422: 1, image.YCbCrSubsampleRatio420: 1, image.YCbCrSubsampleRatio411: 2, image.YCbCrSubsampleRatio410: 2}

// sum adds up the 16-bit colours of a box, as they look on white.
func sum(picture image.RGBA64Image, box image.Rectangle) (red, green, blue float64) {
	var r, g, b uint64
	photo, _ := picture.(*image.YCbCr)
	for y := box.Min.Y; y < box.Max.Y; y++ {
		if photo != nil && photo.Rect.Min.X == 0 { // A JPEG file's, whose RGBA64At would take longer than decoding it.
			luma, chroma, shift := photo.Y[photo.YOffset(0, y):], photo.COffset(0, y), chromaShift[photo.SubsampleRatio]
			for x := box.Min.X; x < box.Max.X; x++ {
				red, green, blue, _ := color.YCbCr{Y: luma[x], Cb: photo.Cb[chroma+x>>shift], Cr: photo.Cr[chroma+x>>shift]}.RGBA()
				r, g, b = r+uint64(red), g+uint64(green), b+uint64(blue)
			}
			continue
		}
		for x := box.Min.X; x < box.Max.X; x++ {
			c := picture.RGBA64At(x, y) // Its colours are already multiplied by alpha.
			white := uint64(math.MaxUint16 - c.A)
			r, g, b = r+uint64(c.R)+white, g+uint64(c.G)+white, b+uint64(c.B)+white
		}
	}
	return float64(r), float64(g), float64(b)
}
