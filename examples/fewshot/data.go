package main

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/datasets/digits"
	"github.com/csbo/csbo/model"
)

// queries is the number of images of each class on which an episode's head is judged.
const queries = 2

// data holds episodes to train on, and one-shot runs of other classes to score on.
type data struct {
	side, ways int
	episodes   model.Source
	// runs have the tensors of an episode.
	runs []model.Values
}

// turnedEpisodes draws from classes of square images. Each quarter turn and mirror image of a class is a class of its own.
func turnedEpisodes(classes [][][]float64, side, ways int) (model.Source, error) {
	const versions = 8
	var groups datasets.Groups
	pixels := make([]float64, 0, versions*len(slices.Concat(classes...))*side*side)
	for c, class := range classes {
		for version := range versions {
			group := datasets.Group{Name: fmt.Sprint(c, "/", version)}
			for _, image := range class {
				group.Rows = append(group.Rows, len(pixels)/len(image))
				pixels = appendTurned(pixels, image, side, version)
			}
			groups = append(groups, group)
		}
	}
	return datasets.NewEpisodes(datasets.EpisodeSpec{
		Columns: model.Values{imageTensor("images", pixels, side)}, Classes: groups, Ways: ways, Shots: 1, Queries: queries})
}

// appendTurned gives one of a square's eight symmetries: the bits of version flip the rows, flip the columns and swap the two.
func appendTurned(pixels, image []float64, side, version int) []float64 {
	for i := range image {
		row, column := i/side, i%side
		if version&1 != 0 {
			row = side - 1 - row
		}
		if version&2 != 0 {
			column = side - 1 - column
		}
		if version&4 != 0 {
			row, column = column, row
		}
		pixels = append(pixels, image[row*side+column])
	}
	return pixels
}

func imageTensor(name string, pixels []float64, side int) model.Tensor {
	return model.Tensor{Name: name, Shape: []int{len(pixels) / (side * side), 1, side, side}, Data: pixels}
}

// loadDigits trains on the digits 0 to 4, and scores on 200 runs of the digits 5 to 9.
func loadDigits() (data, error) {
	const ways, runs = digits.Classes / 2, 200
	d := data{side: zoom * digits.Side, ways: ways}
	features, labels, err := digits.Load()
	if err != nil {
		return d, err
	}
	classes := make([][][]float64, digits.Classes)
	for i, label := range labels.Data {
		classes[int(label)] = append(classes[int(label)], enlarged(features.Data[i*digits.Pixels:]))
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for range runs {
		var known, unknown [][]float64
		for _, class := range classes[ways:] {
			order := rng.Perm(len(class))
			known, unknown = append(known, class[order[0]]), append(unknown, class[order[1]])
		}
		d.runs = append(d.runs, newRun(known, unknown, d.side))
	}
	d.episodes, err = turnedEpisodes(classes[:ways], d.side, ways)
	return d, err
}

// zoom enlarges a digit, of which the network's poolings would leave only one pixel.
const zoom = 2

func enlarged(digit []float64) []float64 {
	const side = zoom * digits.Side
	image := make([]float64, side*side)
	for i := range image {
		image[i] = digit[i/side/zoom*digits.Side+i%side/zoom]
	}
	return image
}

// newRun takes one labelled image of each class, and one to classify, in the same order.
func newRun(known, unknown [][]float64, side int) model.Values {
	labels := make([]float64, len(known))
	for i := range labels {
		labels[i] = float64(i)
	}
	return model.Values{
		imageTensor("images", slices.Concat(known...), side), datasets.Vector("labels", labels),
		imageTensor("val_images", slices.Concat(unknown...), side), datasets.Vector("val_labels", labels),
	}
}
