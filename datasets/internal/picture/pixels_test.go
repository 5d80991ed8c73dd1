package picture

import (
	"image"
	"math/rand/v2"
	"testing"
)

func TestAPhotoSumsAsAnyImageDoes(t *testing.T) {
	rng, box := rand.NewChaCha8([32]byte{}), image.Rect(3, 1, 10, 6)
	for ratio := range image.YCbCrSubsampleRatio410 + 1 {
		photo := image.NewYCbCr(image.Rect(0, 0, 11, 7), ratio)
		for _, plane := range [][]byte{photo.Y, photo.Cb, photo.Cr} {
			_, _ = rng.Read(plane)
		}
		r, g, b := sum(photo, box)
		if red, green, blue := sum(struct{ image.RGBA64Image }{photo}, box); r != red || g != green || b != blue {
			t.Errorf("%v: got %v %v %v, want %v %v %v", ratio, r, g, b, red, green, blue)
		}
	}
}
