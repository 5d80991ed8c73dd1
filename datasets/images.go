package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"maps"
	"os"
	"path"
	"slices"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/datasets/internal/input"
	"github.com/csbo/csbo/datasets/internal/picture"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/model"
)

// decodingBytes bounds what a decoder holds for each pixel.
const decodingBytes = 32

// ImageOptions adjusts [LoadImages].
type ImageOptions struct {
	// Height and Width give the size to which every image is resized, whatever its
	// proportions. Zero for both keeps the images' size, which must then agree.
	Height, Width int
	// Grey gives one channel, in place of red, green and blue.
	Grey bool
	// Skip, if set, says which images to leave unread, by their [Images.Paths].
	Skip func(path string) bool
	// MaxBytes limits the result, at 8 bytes a number, and the decoding of any one
	// image, at 32 bytes a pixel. Zero means 4 GiB.
	MaxBytes int64
}

// Images is a set of images of one size, in the order of their paths.
type Images struct {
	// Pixels is named "images", and has shape (n, channels, height, width). Its
	// numbers run from 0 for black to 1 for white.
	Pixels model.Tensor
	// Paths gives each image's path inside the folder or archive, with forward
	// slashes, such as "Greek/alpha/01.png".
	Paths []string
	// Classes has a group for each folder that itself holds images, named by its
	// path, such as "Greek/alpha", in the order of those names.
	Classes Groups
}

// LoadImages reads the PNG and JPEG images in a folder or a zip archive, at any
// depth. It passes over hidden files and files that are not images. Each image
// is turned upright as its EXIF says, laid on white where it is transparent, and
// resized as by Pillow's BOX filter. One that cannot be read is an error that names it.
func LoadImages(path string, options ImageOptions) (*Images, error) {
	if min(options.Height, options.Width) < 0 || (options.Height == 0) != (options.Width == 0) {
		return nil, fmt.Errorf("datasets: ImageOptions has Height %d and Width %d: make both positive, or both 0 to keep the size", options.Height, options.Width)
	}
	if options.MaxBytes < 0 {
		return nil, fmt.Errorf("datasets: MaxBytes is %d: use a positive limit, or 0 for 4 GiB", options.MaxBytes)
	}
	root, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	images, err := options.read(root)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return images, nil
}

func (o ImageOptions) read(root *os.File) (*Images, error) {
	files, err := picture.List(root)
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(f picture.File) bool { return o.Skip != nil && o.Skip(f.Path) })
	if len(files) == 0 {
		return nil, errors.New("there are no PNG or JPEG images to read: name a folder or a zip archive that has a folder of them for each class")
	}
	limit := cmp.Or(o.MaxBytes, input.DefaultLimit)
	headers, size, err := o.headers(files, limit)
	if err != nil {
		return nil, err
	}
	shape := tensor.Shape{len(files), 3, size.Y, size.X}
	if o.Grey {
		shape[1] = 1
	}
	bytes := memory.Number * float64(shape[0]*shape[1]) * float64(size.X) * float64(size.Y)
	if bytes > float64(limit) {
		return nil, fmt.Errorf("images of shape %v are past the limit of %d bytes: set a smaller Height and Width, or raise MaxBytes in the options", shape, limit)
	}
	err = memory.Check(bytes, func() (string, string) {
		return fmt.Sprintf("images of shape %v", shape), "set a smaller Height and Width"
	})
	if err != nil {
		return nil, err
	}
	images := &Images{}
	for _, f := range files {
		images.Paths = append(images.Paths, f.Path)
	}
	if name, twice := repeated(images.Paths); twice {
		return nil, fmt.Errorf("two images are named %q: make the archive again", name)
	}
	images.Classes = byFolder(images.Paths)
	images.Pixels = model.Tensor{Name: "images", Shape: shape, Data: make([]float64, shape.TotalSize())}
	for i, header := range headers {
		if err := header.Read(columnOf(images.Pixels).Row(i), size); err != nil {
			return nil, fmt.Errorf("%s: %w", files[i].Path, err)
		}
	}
	return images, nil
}

// headers checks every image's size before any is decoded, and returns the size of the result.
func (o ImageOptions) headers(files []picture.File, limit int64) (headers []picture.Header, size image.Point, err error) {
	size = image.Pt(o.Width, o.Height)
	for i, f := range files {
		h, err := f.Header()
		switch {
		case err != nil:
			return nil, size, fmt.Errorf("%s: %w", f.Path, err)
		case int64(h.Size.X)*int64(h.Size.Y) > limit/decodingBytes:
			return nil, size, fmt.Errorf("%s claims %d×%d pixels, too many to decode within the limit of %d bytes: shrink it, or raise MaxBytes in the options", f.Path, h.Size.X, h.Size.Y, limit)
		case o.Width == 0 && i == 0:
			size = h.Size
		case o.Width == 0 && h.Size != size:
			return nil, size, fmt.Errorf("%s has %d×%d pixels, but %s has %d×%d: set ImageOptions.Height and Width", f.Path, h.Size.X, h.Size.Y, files[0].Path, size.X, size.Y)
		}
		headers = append(headers, h)
	}
	return headers, size, nil
}

func byFolder(paths []string) (classes Groups) {
	rows := map[string][]int{}
	for row, name := range paths {
		rows[path.Dir(name)] = append(rows[path.Dir(name)], row)
	}
	for _, folder := range slices.Sorted(maps.Keys(rows)) {
		classes = append(classes, Group{folder, rows[folder]})
	}
	return classes
}
