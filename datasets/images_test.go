package datasets

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/model"
)

func pngOf(picture image.Image) []byte {
	var file bytes.Buffer
	must(0, png.Encode(&file, picture))
	return file.Bytes()
}

func jpegOf(picture image.Image) []byte {
	var file bytes.Buffer
	must(0, jpeg.Encode(&file, picture, &jpeg.Options{Quality: 100}))
	return file.Bytes()
}

func greyOf(width int, pixels ...uint8) image.Image {
	return &image.Gray{Pix: pixels, Stride: width, Rect: image.Rect(0, 0, width, len(pixels)/width)}
}

func pngChunk(kindAndData string) []byte {
	chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(kindAndData)-4)), kindAndData...)
	return binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
}

// afterIHDR is where the second chunk of a PNG file starts.
const afterIHDR = 33

func folderOf(t *testing.T, files map[string][]byte) string {
	root := t.TempDir()
	for name, content := range files {
		must(0, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		must(0, os.WriteFile(filepath.Join(root, name), content, 0o600))
	}
	return root
}

func zipOf(files map[string][]byte) []byte {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for name, content := range files {
		must(must(archive.CreateHeader(&zip.FileHeader{Name: name})).Write(content))
	}
	must(0, archive.Close())
	return buffer.Bytes()
}

func wantPixels(t *testing.T, file []byte, options ImageOptions, within float64, want ...float64) {
	t.Helper()
	got := must(LoadImages(folderOf(t, map[string][]byte{"a/1.png": file}), options)).Pixels.Data
	if floats.Scale(255, got); len(got) != len(want) || floats.Distance(got, want, 2) > within+1e-9 {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestImagesComeInFoldersOrArchives(t *testing.T) {
	junk := []byte("junk")
	files := map[string][]byte{
		"Greek/alpha/2.PNG": pngOf(greyOf(1, 51, 0)), "Greek/alpha/1.png": pngOf(greyOf(1, 0, 255)), "Latin/a.JPEG": jpegOf(greyOf(1, 255, 255)),
		"Greek/alpha/._1.png": junk, "__MACOSX/Latin/a.JPEG": junk, "Latin/.ipynb_checkpoints/a.png": junk, "Latin/Thumbs.db": junk, "logo.gif": junk,
	}
	want := &Images{
		Pixels:  model.Tensor{Name: "images", Shape: tensor.Shape{3, 1, 2, 1}, Data: []float64{0, 1, 0.2, 0, 1, 1}},
		Paths:   []string{"Greek/alpha/1.png", "Greek/alpha/2.PNG", "Latin/a.JPEG"},
		Classes: Groups{{"Greek/alpha", []int{0, 1}}, {"Latin", []int{2}}},
	}
	options := ImageOptions{Grey: true, Skip: func(path string) bool { return path == "logo.gif" }}
	folder := folderOf(t, files)
	wantEqual(t, must(LoadImages(folder, options)), want)
	files[`.\Latin\a.JPEG`] = files["Latin/a.JPEG"]
	_, err := LoadImages(tempFile(t, "a.zip", zipOf(files)), options)
	wantError(t, err, `two images are named "Latin/a.JPEG"`)
	delete(files, "Latin/a.JPEG")
	wantEqual(t, must(LoadImages(tempFile(t, "a.zip", zipOf(files)), options)), want)

	if runtime.GOOS != "windows" {
		links := t.TempDir()
		must(0, os.Symlink(filepath.Join(folder, "Latin"), filepath.Join(links, "Latin")))
		wantEqual(t, must(LoadImages(links, options)).Paths, want.Paths[2:])
		must(0, os.Symlink(links, filepath.Join(links, "loop")))
		_, err = LoadImages(links, options)
		wantError(t, err, "loop links to a folder that holds it")
	}
}

func TestImagesOfEveryKindOfPixel(t *testing.T) {
	box := image.Rect(0, 0, 2, 1)
	colour := pngOf(&image.NRGBA{Pix: []uint8{255, 0, 0, 255, 0, 0, 255, 51}, Stride: 8, Rect: box})
	wantPixels(t, colour, ImageOptions{}, 0, 255, 204, 0, 204, 0, 255)
	wantPixels(t, colour, ImageOptions{Grey: true}, 0, 0.299*255, 204+0.114*51)
	wantPixels(t, pngOf(greyOf(2, 3, 4)), ImageOptions{}, 0, 3, 4, 3, 4, 3, 4)
	wantPixels(t, pngOf(&image.Gray16{Pix: []uint8{0, 1, 255, 255}, Stride: 4, Rect: box}), ImageOptions{Grey: true}, 0, 1.0/257, 255)
	wantPixels(t, pngOf(&image.Paletted{Pix: []uint8{0, 1}, Stride: 2, Rect: box, Palette: color.Palette{color.Transparent, color.Black}}), ImageOptions{Grey: true}, 0, 255, 0)
	wantPixels(t, jpegOf(&image.RGBA{Pix: []uint8{200, 100, 50, 255}, Stride: 4, Rect: image.Rect(0, 0, 1, 1)}), ImageOptions{}, 2, 200, 100, 50)
}

// The values are those of Pillow's resize with BOX.
func TestImagesAreResizedByBoxes(t *testing.T) {
	file := pngOf(greyOf(5, 0, 10, 20, 30, 40, 100, 110, 120, 130, 140))
	wantPixels(t, file, ImageOptions{Grey: true, Height: 1, Width: 2}, 0, 60, 85)
	wantPixels(t, file, ImageOptions{Grey: true, Height: 3, Width: 3}, 0, 5, 20, 35, 105, 120, 135, 105, 120, 135)
}

// The values are those of Pillow's exif_transpose.
func TestImagesAreTurnedUpright(t *testing.T) {
	stored := greyOf(3, 10, 20, 30, 40, 50, 60)
	for tag, want := range [][]float64{
		{10, 20, 30, 40, 50, 60}, {10, 20, 30, 40, 50, 60}, {30, 20, 10, 60, 50, 40}, {60, 50, 40, 30, 20, 10}, {40, 50, 60, 10, 20, 30},
		{10, 40, 20, 50, 30, 60}, {40, 10, 50, 20, 60, 30}, {60, 30, 50, 20, 40, 10}, {30, 60, 20, 50, 10, 40},
	} {
		big := fmt.Sprintf("MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00%c\x00\x00", tag)
		little := fmt.Sprintf("II*\x00\x08\x00\x00\x00\x01\x00\x12\x01\x03\x00\x01\x00\x00\x00%c\x00\x00\x00", tag)
		wantPixels(t, slices.Insert(pngOf(stored), afterIHDR, pngChunk("eXIf"+big)...), ImageOptions{Grey: true}, 0, want...)
		wantPixels(t, slices.Insert(jpegOf(stored), 2, []byte("\xff\xfe\x00\x03c\xff\xe1\x00\x1eExif\x00\x00"+little)...), ImageOptions{Grey: true}, 3, want...)
	}
}

func TestAnOrientationCountsWhereverItIs(t *testing.T) {
	const turned = "MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	noise := make([]byte, 800*600)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	large := pngOf(greyOf(800, noise...))
	comments := bytes.Repeat(append([]byte("\xff\xfe\xff\xff"), make([]byte, 0xffff-2)...), 5)
	exif := append([]byte("\xff\xe1\x00\x22Exif\x00\x00"), turned...)
	for name, file := range map[string][]byte{
		"after the pixels.png": slices.Insert(large, len(large)-12, pngChunk("eXIf"+turned)...),
		"after comments.jpg":   slices.Insert(jpegOf(greyOf(800, make([]byte, 800*600)...)), 2, slices.Concat(comments, exif)...),
	} {
		files := map[string][]byte{name: file}
		for _, root := range []string{folderOf(t, files), tempFile(t, "a.zip", zipOf(files))} {
			wantEqual(t, must(LoadImages(root, ImageOptions{Grey: true})).Pixels.Shape, tensor.Shape{1, 1, 800, 600})
		}
	}
}

func classesOf(root string) (names []string) {
	for _, class := range must(LoadImages(root, ImageOptions{})).Classes {
		names = append(names, class.Name)
	}
	return names
}

func filesOf(names ...string) map[string][]byte {
	files := map[string][]byte{}
	for _, name := range names {
		files[name] = pngOf(greyOf(1, 0))
	}
	return files
}

func TestAFileServersFoldersAreNoClasses(t *testing.T) {
	files := filesOf("oak/1.png", "@/1.png", "#1/1.png", "$/1.png", "oak/@eaDir/1.png/SYNOPHOTO_THUMB_M.jpg", "oak/.@__thumb/s1001.png",
		"oak/@__thumb/1.png", "#recycle/elm/1.png", "@Recycle/elm/1.png", "$RECYCLE.BIN/S-1-5/1.png", "#snapshot/monday/oak/1.png")
	for _, root := range []string{folderOf(t, files), tempFile(t, "a.zip", zipOf(files))} {
		wantEqual(t, classesOf(root), []string{"#1", "$", "@", "oak"})
	}
}

// 表 in Shift JIS, and 功 in Big5, end in the byte of a backslash.
func TestHalfACharacterPartsNoFolders(t *testing.T) {
	archive := func(names ...string) string { return tempFile(t, "a.zip", zipOf(filesOf(names...))) }
	wantEqual(t, classesOf(archive("coin/1.png", "coin/\x95\x5c2.png", "\xa5\x5c/1.png", "\xa5\x5cb/1.png")), []string{"coin", "\xa5\x5c", "\xa5\x5cb"})
	wantEqual(t, classesOf(archive(`表\1.png`, `coin\1.png`)), []string{"coin", "表"})
	_, err := LoadImages(archive("coin\\\x95\x5c2.png"), ImageOptions{})
	wantError(t, err, "not UTF-8", "unpack")
}

func TestABadImageIsNamed(t *testing.T) {
	good, photo := pngOf(greyOf(1, 0)), jpegOf(greyOf(1, 0))
	huge := slices.Concat(good[:8], pngChunk("IHDR\x00\x00\xc3\x50\x00\x00\xc3\x50\x08\x00\x00\x00\x00"), good[afterIHDR:])
	for want, file := range map[string][]byte{
		"b/2.png: the image is damaged, or of a rare kind (png": slices.Concat(good[:len(good)-20], []byte{^good[len(good)-20]}, good[len(good)-19:]),
		"b/2.png: the image is damaged":                         photo[:len(photo)-4],
		"b/2.png: it is not a PNG or JPEG":                      nil,
		"b/2.png claims 50000×50000 pixels":                     huge,
		"b/2.png has 2×1 pixels, but a/1.png has 1×1":           pngOf(greyOf(2, 0, 0)),
	} {
		folder := folderOf(t, map[string][]byte{"a/1.png": good, "b/2.png": file})
		wantRefusedCheaply(t, want, func() (any, error) { return LoadImages(folder, ImageOptions{}) })
	}
	archive := zipOf(map[string][]byte{"a/1.jpg": photo})
	sound := tempFile(t, "a.zip", archive)
	for want, options := range map[string]ImageOptions{
		"past the limit": {Height: 1 << 30, Width: 1 << 30}, "both positive": {Height: 28}, "MaxBytes is -1": {MaxBytes: -1},
		"no PNG or JPEG": {Skip: func(string) bool { return true }},
	} {
		wantRefusedCheaply(t, want, func() (any, error) { return LoadImages(sound, options) })
	}
	archive[bytes.Index(archive, photo)+10]++ // JPEG has no checksum of its own.
	_, err := LoadImages(tempFile(t, "a.zip", archive), ImageOptions{})
	wantError(t, err, "a/1.jpg", "checksum")
	_, err = LoadImages(tempFile(t, "a.zip", archive[:100]), ImageOptions{})
	wantError(t, err, "neither a folder nor a whole zip")
}

func TestImagesOfOmniglot(t *testing.T) {
	runs := must(LoadImages(dataPath(t, "omniglot/all_runs.zip"), ImageOptions{Height: 28, Width: 28, Grey: true}))
	wantEqual(t, runs.Pixels.Shape, tensor.Shape{800, 1, 28, 28})
	wantEqual(t, []string{runs.Paths[0], runs.Classes[39].Name}, []string{"run01/test/item01.png", "run20/training"})
	source := must(NewEpisodes(EpisodeSpec{Columns: model.Values{runs.Pixels}, Classes: runs.Classes}))
	wantEqual(t, source.Schema().Eta[0].Shape, tensor.Shape{5, 1, 28, 28})
}

// A name in an unknown encoding never gains a folder.
func FuzzImageNames(f *testing.F) {
	for _, name := range []string{"a/b", `a\b`, "a/\x95\x5c", "@eaDir/b", "../b", "/b"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		name = name[:min(len(name), 1000)] + "1.png"
		images, err := LoadImages(tempFile(t, "a.zip", zipOf(filesOf(name))), ImageOptions{})
		if err == nil && !utf8.ValidString(name) && strings.Count(images.Paths[0], "/") > strings.Count(name, "/") {
			t.Errorf("%q became %q", name, images.Paths[0])
		}
	})
}

func FuzzImages(f *testing.F) {
	f.Add(slices.Insert(pngOf(greyOf(2, 1, 2)), afterIHDR, pngChunk("eXIfMM\x00*\xff\xff\xff\xff")...))
	f.Add(jpegOf(greyOf(2, 1, 2)))
	f.Add(slices.Insert(jpegOf(greyOf(2, 1, 2)), 2, []byte("\xff\xe1\x00\x1eExif\x00\x00II*\x00\x08\x00\x00\x00\x01\x00\x12\x01\x03\x00\x01\x00\x00\x00\x06\x00\x00\x00")...))
	f.Fuzz(func(t *testing.T, file []byte) {
		images, err := LoadImages(folderOf(t, map[string][]byte{"1.png": file}), ImageOptions{Height: 2, Width: 3, MaxBytes: 1 << 20})
		if err == nil && !(floats.Min(images.Pixels.Data) >= 0 && floats.Max(images.Pixels.Data) <= 1) {
			t.Errorf("pixels are %v", images.Pixels.Data)
		}
	})
}
