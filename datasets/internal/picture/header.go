package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"
)

// startBytes is how far into a file its orientation is looked for. EXIF comes
// first or nearly so, in at most 64 KiB.
const startBytes = 1 << 18

// Header is what a file says of its image, before that is decoded.
type Header struct {
	// Size is that of the upright image.
	Size image.Point
	orientation
	file   File
	decode func(io.Reader) (image.Image, error)
}

// orientation leads from a pixel of the upright image to the stored one: mirror
// its coordinates, and then swap them.
type orientation struct{ mirrorX, mirrorY, swap bool }

// orientations is indexed by the value of EXIF's tag.
var orientations = map[uint16]orientation{
	2: {mirrorX: true}, 3: {mirrorX: true, mirrorY: true}, 4: {mirrorY: true},
	5: {swap: true}, 6: {mirrorX: true, swap: true}, 7: {true, true, true}, 8: {mirrorY: true, swap: true},
}

// Header reads the start of the file, whose content gives its format.
func (f File) Header() (Header, error) {
	r, err := f.open()
	if err != nil {
		return Header{}, err
	}
	defer r.Close()
	start, err := io.ReadAll(io.LimitReader(r, startBytes))
	if err != nil {
		return Header{}, errDamaged(err)
	}
	h, whole := Header{file: f}, io.MultiReader(bytes.NewReader(start), r)
	var config image.Config
	switch {
	case bytes.HasPrefix(start, []byte("\x89PNG")):
		h.decode, h.orientation = png.Decode, orientationIn(pngEXIF(start))
		config, err = png.DecodeConfig(whole)
	case bytes.HasPrefix(start, []byte("\xff\xd8")):
		h.decode, h.orientation = jpeg.Decode, orientationIn(jpegEXIF(start))
		config, err = jpeg.DecodeConfig(whole)
	default:
		return h, errors.New("it is not a PNG or JPEG image: convert it, or leave it out with ImageOptions.Skip")
	}
	if h.Size = image.Pt(config.Width, config.Height); err == nil && min(h.Size.X, h.Size.Y) < 1 {
		err = errors.New("it has no pixels")
	}
	if err != nil {
		return h, errDamaged(err)
	}
	if h.swap {
		h.Size.X, h.Size.Y = h.Size.Y, h.Size.X
	}
	return h, nil
}

func errDamaged(err error) error {
	return fmt.Errorf("the image is damaged, or of a rare kind (%w): save it again, or leave it out with ImageOptions.Skip", err)
}

// jpegEXIF walks the segments: 0xff, a kind, and a length that counts itself.
func jpegEXIF(file []byte) []byte {
	const app1, startOfScan = 0xe1, 0xda
	for at := 2; at+4 <= len(file) && file[at] == 0xff && file[at+1] != startOfScan; at += 2 + int(binary.BigEndian.Uint16(file[at+2:])) {
		if exif, found := bytes.CutPrefix(file[at+4:], []byte("Exif\x00\x00")); found && file[at+1] == app1 {
			return exif
		}
	}
	return nil
}

// pngEXIF walks the chunks: a length, a kind, the data and a checksum.
func pngEXIF(file []byte) []byte {
	for at := int64(8); at+8 <= int64(len(file)); at += 12 + int64(binary.BigEndian.Uint32(file[at:])) {
		if string(file[at+4:at+8]) == "eXIf" {
			return file[at+8:]
		}
	}
	return nil
}

// orientationIn searches EXIF's first directory: a count, and then entries of 12
// bytes. Like viewers, it takes damaged EXIF for none.
func orientationIn(exif []byte) orientation {
	const tag = 0x0112
	if len(exif) < 8 {
		return orientation{}
	}
	var order binary.ByteOrder = binary.BigEndian
	if exif[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := exif[min(int64(order.Uint32(exif[4:])), int64(len(exif))):]
	for i := 0; 14+12*i <= len(directory) && i < int(order.Uint16(directory)); i++ {
		if entry := directory[2+12*i:]; order.Uint16(entry) == tag {
			return orientations[order.Uint16(entry[8:])]
		}
	}
	return orientation{}
}
