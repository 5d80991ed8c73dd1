package picture

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg" // Each format registers its decoder.
	_ "image/png"
	"io"

	"github.com/bep/imagemeta"
)

var formats = map[string]imagemeta.ImageFormat{"png": imagemeta.PNG, "jpeg": imagemeta.JPEG}

// Header is what a file says of its image, before that is decoded.
type Header struct {
	// Size is that of the upright image.
	Size image.Point
	orientation
	file File
}

// orientation leads from a pixel of the upright image to the stored one: mirror
// its coordinates, and then swap them.
type orientation struct{ mirrorX, mirrorY, swap bool }

// orientations is indexed by the value of EXIF's tag.
var orientations = map[string]orientation{
	"2": {mirrorX: true}, "3": {mirrorX: true, mirrorY: true}, "4": {mirrorY: true},
	"5": {swap: true}, "6": {mirrorX: true, swap: true}, "7": {true, true, true}, "8": {mirrorY: true, swap: true},
}

// read returns the whole file, since EXIF may come anywhere in it, and an archive's checksum at its end.
func (f File) read() ([]byte, error) {
	r, err := f.open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	content, err := io.ReadAll(r)
	if err != nil {
		return nil, errDamaged(err)
	}
	return content, nil
}

// Header reads the file, whose content gives its format.
func (f File) Header() (Header, error) {
	content, err := f.read()
	if err != nil {
		return Header{}, err
	}
	config, name, err := image.DecodeConfig(bytes.NewReader(content))
	format, known := formats[name]
	switch {
	case !known:
		return Header{}, errors.New("it is not a PNG or JPEG image: convert it, or leave it out with ImageOptions.Skip")
	case err != nil || min(config.Width, config.Height) < 1:
		return Header{}, errDamaged(cmp.Or(err, errors.New("it has no pixels")))
	}
	h := Header{image.Pt(config.Width, config.Height), orientationIn(content, format), f}
	if h.swap {
		h.Size.X, h.Size.Y = h.Size.Y, h.Size.X
	}
	return h, nil
}

func errDamaged(err error) error {
	return fmt.Errorf("the image is damaged, or of a rare kind (%w): save it again, or leave it out with ImageOptions.Skip", err)
}

// orientationIn takes damaged EXIF for none, as viewers do.
func orientationIn(content []byte, format imagemeta.ImageFormat) (found orientation) {
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(content), ImageFormat: format, Sources: imagemeta.EXIF,
		HandleTag: func(tag imagemeta.TagInfo) error {
			// IFD0 describes the image, and IFD1 its thumbnail.
			if tag.Namespace == "IFD0" && tag.Tag == "Orientation" {
				found = orientations[fmt.Sprint(tag.Value)] // Writers differ in the type of integer.
			}
			return nil
		},
	})
	return found
}
