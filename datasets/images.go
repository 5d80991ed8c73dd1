package datasets

import (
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

// decodingBytes bounds what a decoder holds for each pixel, and a file is held fileCopies times while it is read.
const decodingBytes, fileCopies = 32, 2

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
	// image, at 32 bytes a pixel and twice its file. Zero means 4 GiB.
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
// depth. It passes over hidden files, file servers' thumbnails, and files that are not images. Each image
// is turned upright as its EXIF says, laid on white where it is transparent, and
// resized as by Pillow's BOX filter. One that cannot be read is an error that names it.
//
// Extensions may be in any letter case, and the content decides between PNG and JPEG. Symbolic links are followed.
// Folders of thumbnails, deleted files and snapshots, such as __MACOSX, @eaDir and #recycle, are passed over. GIF,
// BMP, TIFF and WebP are errors. So is a name in a zip that is not UTF-8 and has backslashes but no slash, since
// those may be halves of characters.
//
// Grey is 0.299 R + 0.587 G + 0.114 B. All 16 bits of a deep PNG count, and colour profiles are ignored. A new
// pixel is the mean of the old ones whose centres it covers, and enlarging repeats pixels. The result differs from
// Pillow's in two ways: a centre exactly between two new pixels always goes to the first, and Go's JPEG decoder
// does not smooth colour that was stored at a lower resolution.
func LoadImages(path string, options ImageOptions) (*Images, error) {
	if min(options.Height, options.Width) < 0 || (options.Height == 0) != (options.Width == 0) {
		return nil, fmt.Errorf("datasets: ImageOptions has Height %d and Width %d: make both positive, or both 0 to keep the size", options.Height, options.Width)
	}
	budget, err := input.NewBudget(options.MaxBytes)
	if err != nil {
		return nil, fmt.Errorf("datasets: %w", err)
	}
	root, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	images, err := options.read(root, budget)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return images, nil
}

func (o ImageOptions) read(root *os.File, budget input.Budget) (*Images, error) {
	files, err := picture.List(root)
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(f picture.File) bool { return o.Skip != nil && o.Skip(f.Path) })
	if len(files) == 0 {
		return nil, errors.New("there are no PNG or JPEG images to read: name a folder or a zip archive that has a folder of them for each class")
	}
	headers, size, err := o.headers(files, budget)
	if err != nil {
		return nil, err
	}
	shape := tensor.Shape{len(files), 3, size.Y, size.X}
	if o.Grey {
		shape[1] = 1
	}
	if err := budget.Fit(memory.Number * float64(shape[0]*shape[1]) * float64(size.X) * float64(size.Y)); err != nil {
		return nil, fmt.Errorf("images of shape %v are %w, or set a smaller Height and Width", shape, err)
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
		if err := checkDecoding(files[i], header.Size, budget); err != nil {
			return nil, err
		}
		if err := header.Read(columnOf(images.Pixels).Row(i), size); err != nil {
			return nil, fmt.Errorf("%s: %w", files[i].Path, err)
		}
	}
	return images, nil
}

// headers checks every image's size before any is decoded, and returns the size of the result.
func (o ImageOptions) headers(files []picture.File, budget input.Budget) (headers []picture.Header, size image.Point, err error) {
	size = image.Pt(o.Width, o.Height)
	for i, f := range files {
		if err := budget.Fit(fileCopies * f.Bytes); err != nil {
			return nil, size, fmt.Errorf("%s is %w", f.Path, err)
		}
		h, err := f.Header()
		if err != nil {
			return nil, size, fmt.Errorf("%s: %w", f.Path, err)
		}
		switch err := checkDecoding(f, h.Size, budget); {
		case err != nil:
			return nil, size, err
		case o.Width == 0 && i == 0:
			size = h.Size
		case o.Width == 0 && h.Size != size:
			return nil, size, fmt.Errorf("%s has %d×%d pixels, but %s has %d×%d: set ImageOptions.Height and Width", f.Path, h.Size.X, h.Size.Y, files[0].Path, size.X, size.Y)
		}
		headers = append(headers, h)
	}
	return headers, size, nil
}

func checkDecoding(f picture.File, size image.Point, budget input.Budget) error {
	budget = input.Budget{Limit: budget.Limit} // What was granted to the result is now in use.
	if err := budget.Fit(decodingBytes*float64(size.X)*float64(size.Y) + fileCopies*f.Bytes); err != nil {
		return fmt.Errorf("%s claims %d×%d pixels, which are %w", f.Path, size.X, size.Y, err)
	}
	return nil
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
