package single

import (
	"github.com/csbo/csbo/bench/internal/race"
	"github.com/csbo/csbo/datasets"
)

// Read has the files of read.py, each of 40,000 rows.
var Read = race.Suite{Name: "read", Peer: "pandas, NumPy or SciPy", OneCore: true, Cases: []race.Case{
	{Name: "csv", About: "ten columns of four decimals", Time: timeReader(".csv", readCSV)},
	{Name: "csv-text", About: "and six of words", Time: timeReader(".csv", readCSV)},
	{Name: "csv-gzip", Time: timeReader(".csv.gz", readCSV)},
	{Name: "npy", About: "50 columns of float64", Time: timeReader(".npy", readNPY)},
	{Name: "npy-float32", Time: timeReader(".npy", readNPY)},
	{Name: "npz-compressed", Time: timeReader(".zip", readNPZ)},
	{Name: "neighbours", About: "the 20 nearest of 20,000 points in three dimensions", Time: timeReader(".npy", firstNeighbours)},
}}

func timeReader(extension string, read func(path string) ([]float64, error)) func(race.Job) (float64, error) {
	return func(job race.Job) (float64, error) {
		data, err := job.Arrays("norm")
		if err != nil {
			return 0, err
		}
		return checked(job, data["norm"].Data[0], func() ([]float64, error) { return read(job.File(extension)) })
	}
}

func readCSV(path string) ([]float64, error) {
	frame, err := datasets.LoadCSV(path, datasets.CSVOptions{})
	if err != nil {
		return nil, err
	}
	return frame.Numbers("c0")
}

func readNPY(path string) ([]float64, error) {
	array, err := datasets.LoadNPY(path, datasets.NPYOptions{})
	return array.Data, err
}

func readNPZ(path string) ([]float64, error) {
	arrays, err := datasets.LoadNPZ(path, datasets.NPZOptions{})
	return arrays.Get("a"), err
}

// firstNeighbours finds those of every point, and returns the first point's.
func firstNeighbours(path string) (rows []float64, err error) {
	points, err := datasets.LoadNPY(path, datasets.NPYOptions{})
	if err != nil {
		return nil, err
	}
	groups, err := datasets.Neighbours(points, 20)
	if err != nil {
		return nil, err
	}
	for _, row := range groups[0].Rows {
		rows = append(rows, float64(row))
	}
	return rows, nil
}
