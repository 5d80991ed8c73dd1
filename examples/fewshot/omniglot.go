package main

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

const omniglotSide, omniglotWays = 28, 20

// loadOmniglot reads the data set of Lake, Salakhutdinov and Tenenbaum (2015), as its makers zipped it.
func loadOmniglot(folder string) (d data, err error) {
	d = data{side: omniglotSide, ways: omniglotWays}
	if d.runs, err = readRuns(filepath.Join(folder, "all_runs.zip")); err != nil {
		return d, fmt.Errorf("-data needs a folder with Omniglot's one-shot runs: %w", err)
	}
	classes, err := readBackground(folder)
	if err != nil {
		return d, err
	}
	d.episodes, err = turnedEpisodes(classes, d.side, d.ways)
	return d, err
}

// readInk gives each image by its path, with 1 for ink and 0 for paper.
func readInk(archive string) (map[string][]float64, error) {
	const size = omniglotSide * omniglotSide
	images, err := datasets.LoadImages(archive, datasets.ImageOptions{Height: omniglotSide, Width: omniglotSide, Grey: true})
	if err != nil {
		return nil, err
	}
	for i, light := range images.Pixels.Data {
		images.Pixels.Data[i] = 1 - light
	}
	ink := map[string][]float64{}
	for i, name := range images.Paths {
		ink[name] = images.Pixels.Data[i*size:][:size]
	}
	return ink, nil
}

// readBackground returns the drawings of each character. The background sets overlap, and a drawing counts once.
func readBackground(folder string) (classes [][][]float64, err error) {
	const pattern = "images_background*.zip"
	archives, _ := fs.Glob(os.DirFS(folder), pattern) // Only a bad pattern is an error.
	if len(archives) == 0 {
		return nil, fmt.Errorf("%s has no %s: put at least one of Omniglot's background sets there", folder, pattern)
	}
	drawings := map[string][]float64{}
	for _, archive := range archives {
		ink, err := readInk(filepath.Join(folder, archive))
		if err != nil {
			return nil, err
		}
		for name, image := range ink {
			drawings[strings.TrimPrefix(name, strings.TrimSuffix(archive, ".zip")+"/")] = image
		}
	}
	character := ""
	for _, name := range slices.Sorted(maps.Keys(drawings)) {
		if path.Dir(name) != character {
			character, classes = path.Dir(name), append(classes, nil)
		}
		classes[len(classes)-1] = append(classes[len(classes)-1], drawings[name])
	}
	return classes, nil
}

// readRuns follows each run's class_labels.txt, whose lines pair a test image with the training image of its class.
func readRuns(archive string) (runs []model.Values, err error) {
	ink, err := readInk(archive)
	if err != nil {
		return nil, err
	}
	files, err := zip.OpenReader(archive)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", archive, err)
	}
	defer files.Close()
	lists, _ := fs.Glob(files, "run*/class_labels.txt")
	if len(lists) == 0 {
		return nil, fmt.Errorf("%s has no run01/class_labels.txt", archive)
	}
	for _, list := range lists {
		text, err := fs.ReadFile(files, list)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", archive, err)
		}
		names := strings.Fields(string(text))
		if len(names) != 2*omniglotWays {
			return nil, fmt.Errorf("%s: %s names %d images, and must name %d pairs", archive, list, len(names), omniglotWays)
		}
		var sides [2][][]float64
		for i, name := range names {
			if ink[name] == nil {
				return nil, fmt.Errorf("%s: %s names the image %q, which is not there", archive, list, name)
			}
			sides[i%2] = append(sides[i%2], ink[name])
		}
		runs = append(runs, newRun(sides[1], sides[0], omniglotSide))
	}
	return runs, nil
}
