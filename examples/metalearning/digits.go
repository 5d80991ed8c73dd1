package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/datasets/digits"
	"github.com/csbo/csbo/model"
)

const (
	side      = digits.Side
	numDigits = digits.Classes
	// shots is how many images of each digit a task adapts on.
	shots = 3
)

// A task is a rotation, in degrees.
var (
	knownAngles = []float64{-30, -15, 0, 15, 30}
	newAngles   = []float64{-25, -20, -10, 10, 20, 25}
)

type digit struct {
	pixels [side * side]float64
	label  float64
}

// loadDigits gives each image one role, so that no rotation of a test image is ever trained on.
func loadDigits() (*tasks, error) {
	images, err := readDigits()
	if err != nil {
		return nil, err
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(images), func(i, j int) { images[i], images[j] = images[j], images[i] })
	var all sheet
	t := &tasks{name: "rotated digits", classes: numDigits}
	t.known.training, images = all.fewShot(images, knownAngles)
	t.held.training, images = all.fewShot(images, newAngles)
	t.known.validation = all.rotations(images[:700], knownAngles)
	t.known.test = all.rotations(images[700:1100], knownAngles)
	t.held.test = all.rotations(images[1100:], newAngles)
	t.columns = model.Values{
		{Name: "features", Shape: tensor.Shape{len(all.labels), side * side}, Data: all.features},
		datasets.Vector("labels", all.labels),
	}
	return t, nil
}

// sheet collects the rows of every task.
type sheet struct{ features, labels []float64 }

// add rotates the images, and returns their rows.
func (s *sheet) add(images []digit, angle float64) datasets.Group {
	task := datasets.Group{Name: fmt.Sprintf("%g°", angle)}
	for _, image := range images {
		task.Rows = append(task.Rows, len(s.labels))
		s.features, s.labels = append(s.features, image.rotated(angle)...), append(s.labels, image.label)
	}
	return task
}

func (s *sheet) rotations(images []digit, angles []float64) (tasks datasets.Groups) {
	for _, angle := range angles {
		tasks = append(tasks, s.add(images, angle))
	}
	return tasks
}

// fewShot gives each task its own images, equally many of each digit. With unequal
// classes, adapting from zero would mostly learn which is commonest, and be too easy to beat.
func (s *sheet) fewShot(images []digit, angles []float64) (tasks datasets.Groups, left []digit) {
	for _, angle := range angles {
		var counts [numDigits]int
		var taken, rest []digit
		for _, image := range images {
			if counts[int(image.label)]++; counts[int(image.label)] <= shots {
				taken = append(taken, image)
			} else {
				rest = append(rest, image)
			}
		}
		tasks, images = append(tasks, s.add(taken, angle)), rest
	}
	return tasks, images
}

func readDigits() ([]digit, error) {
	features, labels, err := digits.Load()
	if err != nil {
		return nil, err
	}
	images := make([]digit, len(labels.Data))
	for i, label := range labels.Data {
		images[i] = digit{[digits.Pixels]float64(features.Data[i*digits.Pixels:]), label}
	}
	return images, nil
}

// rotated turns the image about its centre, with bilinear interpolation.
func (d *digit) rotated(degrees float64) []float64 {
	const centre = (side - 1) / 2.0
	sin, cos := math.Sincos(degrees * math.Pi / 180)
	out := make([]float64, side*side)
	for i := range out {
		down, across := float64(i/side)-centre, float64(i%side)-centre
		row, column := centre+cos*down+sin*across, centre-sin*down+cos*across
		top, left := math.Floor(row), math.Floor(column)
		for r := max(top, 0); r <= min(top+1, side-1); r++ {
			for c := max(left, 0); c <= min(left+1, side-1); c++ {
				out[i] += (1 - math.Abs(row-r)) * (1 - math.Abs(column-c)) * d.pixels[int(r)*side+int(c)]
			}
		}
	}
	return out
}
