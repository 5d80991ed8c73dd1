package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/csbo/csbo/examples/internal/digits"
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
	training, images := fewShot(images, knownAngles)
	newTraining, images := fewShot(images, newAngles)
	t := &tasks{
		name: "rotated digits", classes: numDigits, training: training, newTraining: newTraining,
		validation: rotations(images[:700], knownAngles),
		test:       rotations(images[700:1100], knownAngles),
		newTest:    rotations(images[1100:], newAngles),
	}
	for _, angle := range knownAngles {
		t.names = append(t.names, fmt.Sprintf("%g°", angle))
	}
	return t, nil
}

// fewShot gives each task its own images, equally many of each digit. With unequal
// classes, adapting from zero would mostly learn which is commonest, and be too easy to beat.
func fewShot(images []digit, angles []float64) (taken rows, rest []digit) {
	for task, angle := range angles {
		var counts [numDigits]int
		rest = nil
		for _, image := range images {
			if counts[int(image.label)]++; counts[int(image.label)] <= shots {
				taken.add(task, image.rotated(angle), image.label)
			} else {
				rest = append(rest, image)
			}
		}
		images = rest
	}
	return taken, rest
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

func rotations(images []digit, angles []float64) (r rows) {
	for task, angle := range angles {
		for i := range images {
			r.add(task, images[i].rotated(angle), images[i].label)
		}
	}
	return r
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
