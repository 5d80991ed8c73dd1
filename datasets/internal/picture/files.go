// Package picture lists the images in a folder or a zip archive, and turns each
// into planes of numbers.
package picture

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// File is an image that has not been read yet.
type File struct {
	// Path starts below the folder or archive, and has forward slashes.
	Path string
	// Bytes is the length of the file, which is read whole.
	Bytes float64
	open  func() (io.ReadCloser, error)
}

// extensions includes formats that are refused, so that no image is lost in silence.
var extensions = strings.Fields(".png .jpg .jpeg .jpe .jfif .gif .bmp .tif .tiff .webp .heic .avif .pgm .ppm")

func isImage(name string) bool { return slices.Contains(extensions, strings.ToLower(path.Ext(name))) }

// systemFolders hold the thumbnails, deleted files and snapshots of macOS, Windows, and Synology, QNAP and
// NetApp servers. They are listed by name, since a class may also start with @, # or $.
var systemFolders = []string{
	"__macosx", "network trash folder", "$recycle.bin", "recycler", "system volume information", "lost+found",
	"@eadir", "#recycle", "#snapshot", "@sharesnap", "@__thumb", "@recycle", "@recently-snapshot", "@transcode", "~snapshot",
}

func isHidden(name string) bool {
	return slices.Contains(systemFolders, strings.ToLower(name)) || strings.HasPrefix(name, ".") && name != ".."
}

// List returns the images in an open folder or zip archive, in the order of their paths.
func List(root *os.File) (files []File, err error) {
	info, err := root.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		files, err = inFolder(root.Name(), "", []fs.FileInfo{info})
	} else {
		files, err = inArchive(root, info.Size())
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return files, err
}

func inArchive(content io.ReaderAt, size int64) (files []File, err error) {
	archive, err := zip.NewReader(content, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, errors.New("it is neither a folder nor a whole zip archive: name the folder that holds the classes, or a zip of it")
	}
	for _, member := range archive.File {
		name := member.Name
		if !isImage(name) || member.FileInfo().IsDir() {
			continue
		}
		// Some of Windows' archivers part folders by backslashes, but in Shift JIS, GBK and Big5 that byte is also half of a character.
		if !member.NonUTF8 || !strings.Contains(name, "/") {
			if !utf8.ValidString(name) && strings.Contains(name, `\`) {
				return nil, fmt.Errorf("the name %q is not UTF-8, so its backslashes may not part folders: unpack the archive, and name the folder", name)
			}
			name = strings.ReplaceAll(name, `\`, "/")
		}
		if name = path.Clean(name); !slices.ContainsFunc(strings.Split(name, "/"), isHidden) {
			files = append(files, File{name, float64(member.UncompressedSize64), member.Open})
		}
	}
	return files, nil
}

// inFolder follows symbolic links, as filepath.WalkDir does not: a subset of a
// data set is often a folder of links to its classes.
func inFolder(root, folder string, above []fs.FileInfo) (files []File, err error) {
	entries, err := os.ReadDir(filepath.Join(root, folder))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if isHidden(entry.Name()) {
			continue
		}
		name := path.Join(folder, entry.Name())
		full := filepath.Join(root, name)
		switch info, err := os.Stat(full); {
		case err != nil:
			return nil, fmt.Errorf("%w: mend or delete it", err)
		case slices.ContainsFunc(above, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
			return nil, fmt.Errorf("%s links to a folder that holds it: delete the link", name)
		case info.IsDir():
			below, err := inFolder(root, name, append(above, info))
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		case info.Mode().IsRegular() && isImage(name):
			files = append(files, File{name, float64(info.Size()), func() (io.ReadCloser, error) { return os.Open(full) }})
		}
	}
	return files, nil
}
