package main

import (
	"fmt"
	"slices"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

// files are in LIBSVM's format. With no test file, a quarter of the rows stand in.
type files struct {
	data, test string
	zeroBased  bool
}

// corpus has the rows on which y is fitted, those that f judges, those that stop the run, and those that none of these saw.
type corpus struct {
	features, classes      int
	fit, judge, stop, test datasets.Part
}

func (f files) load(seed uint64) (c corpus, err error) {
	data, test, err := f.read()
	if err != nil {
		return c, err
	}
	classes := slices.Compact(slices.Sorted(slices.Values(data.Get("labels"))))
	n := len(data.Get("labels"))
	if len(classes) < 2 || len(classes) > n/4 {
		return c, fmt.Errorf("%s has %d different labels in %d rows: it needs two or more classes that recur", f.data, len(classes), n)
	}
	numberClasses(data.Get("labels"), classes)
	if row := numberClasses(test.Get("labels"), classes); row >= 0 {
		return c, fmt.Errorf("%s: row %d has the label %v, which %s lacks", f.test, row+1, test.Get("labels")[row], f.data)
	}
	c.features, c.classes = data[0].Shape[1], len(classes)

	// take moves a share of the remaining rows into a part.
	rest := datasets.OneGroup(n)
	take := func(share float64) datasets.Part {
		var taken datasets.Groups
		if err == nil {
			rest, taken, err = rest.Split(datasets.SplitOptions{Fraction: share, Seed: seed})
		}
		return datasets.Part{Columns: data, Groups: taken, Prefix: "val_"}
	}
	if c.test = (datasets.Part{Columns: test, Prefix: "val_"}); test == nil {
		c.test = take(0.25)
	}
	c.stop, c.judge = take(0.15), take(0.4)
	c.fit = datasets.Part{Columns: data, Groups: rest}
	return c, err
}

// read gives both files the features that either uses.
func (f files) read() (data, test model.Values, err error) {
	options := datasets.LIBSVMOptions{Sparse: true, ZeroBased: f.zeroBased}
	if data, err = datasets.LoadLIBSVM(f.data, options); err != nil || f.test == "" {
		return data, nil, err
	}
	if test, err = datasets.LoadLIBSVM(f.test, options); err != nil {
		return nil, nil, err
	}
	if options.Features = max(data[0].Shape[1], test[0].Shape[1]); data[0].Shape[1] < options.Features {
		data, err = datasets.LoadLIBSVM(f.data, options)
	} else if test[0].Shape[1] < options.Features {
		test, err = datasets.LoadLIBSVM(f.test, options)
	}
	return data, test, err
}

// numberClasses replaces each label by its place among the classes. It returns the first row with another label, or −1.
func numberClasses(labels, classes []float64) int {
	for row, label := range labels {
		class, found := slices.BinarySearch(classes, label)
		if !found {
			return row
		}
		labels[row] = float64(class)
	}
	return -1
}

// table has g read the rows to fit, and f those of another part.
func (c corpus) table(judged datasets.Part) (*datasets.Table, error) {
	return datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{c.fit, judged}})
}

// meanSquare is that of the lengths of the rows to fit, which sets the scale of a ridge weight.
func (c corpus) meanSquare() (mean float64) {
	rows := c.fit.Groups.Rows()
	for _, row := range rows {
		_, values := c.fit.Columns[0].Sparse.Row(row)
		for _, v := range values {
			mean += v * v / float64(len(rows))
		}
	}
	return mean
}
