package parquet_test

import (
	"bytes"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	writer "github.com/parquet-go/parquet-go"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/datasets/parquet"
)

type sale struct {
	Store string    `parquet:"store,dict"`
	Sold  *float64  `parquet:"sold,optional"`
	Day   int32     `parquet:"day,date"`
	At    time.Time `parquet:"at,timestamp(millisecond)"`
	Price int64     `parquet:"price,decimal(3:10)"`
	ID    uint64    `parquet:"id"`
	Tags  []int32   `parquet:"tags,list"`
	Place struct {
		Open bool `parquet:"open"`
	} `parquet:"place"`
}

func file(rows ...sale) []byte {
	var buffer bytes.Buffer
	if err := writer.Write(&buffer, rows, writer.MaxRowsPerRowGroup(2)); err != nil {
		log.Panic(err)
	}
	return buffer.Bytes()
}

func ExampleRead() {
	content := file(sale{Store: "north", Sold: new(12.0)}, sale{Store: "south", Sold: new(7.5)})
	frame, err := parquet.Read(bytes.NewReader(content), datasets.CSVOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(frame.Numbers("sold"))
	// Output: [12 7.5] <nil>
}

var sales = []sale{
	{Store: "#1", Sold: new(1.0 / 3), Day: 19753, At: time.UnixMilli(1500), Price: -1250, ID: 1<<63 + 1, Tags: []int32{1, 2}},
	{Store: "a\nb", Sold: new(1.234), Day: -1, At: time.UnixMilli(0), Price: 5},
	{Store: "c", At: time.UnixMilli(0)},
}

func TestEveryTypeIsSpeltAsInCSV(t *testing.T) {
	frame, err := parquet.Read(bytes.NewReader(file(sales...)), datasets.CSVOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][]string{
		"store": {"#1", "a\nb", "c"}, "sold": {"0.3333333333333333", "1.234", ""}, "day": {"2024-01-31", "1969-12-31", "1970-01-01"},
		"at": {"1970-01-01 00:00:01.5", "1970-01-01", "1970-01-01"}, "price": {"-1.250", "0.005", "0.000"},
		"id": {"9223372036854775809", "0", "0"}, "tags": {"", "", ""}, "place.open": {"false", "false", "false"},
	} {
		if got, err := frame.Text(name); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s is %q (%v), want %q", name, got, err, want)
		}
	}
	if _, err := frame.Numbers("sold"); err == nil || !strings.Contains(err.Error(), `row 3, column "sold": the value is missing`) {
		t.Errorf("a null gave %v", err)
	}
}

func TestAPointInTextMayGroupThousands(t *testing.T) {
	content := file(sale{Store: "985", Price: 1600}, sale{Store: "1.600", Price: 2000})
	for decimal, want := range map[rune][]float64{0: nil, ',': {985, 1600}, '.': {985, 1.6}} {
		frame, err := parquet.Read(bytes.NewReader(content), datasets.CSVOptions{Decimal: decimal})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := frame.Numbers("store"); !slices.Equal(got, want) || want == nil && !strings.Contains(err.Error(), "thousands") {
			t.Errorf("with the mark %q, got %v (%v), want %v", decimal, got, err, want)
		}
		if got, err := frame.Numbers("price"); !slices.Equal(got, []float64{1.6, 2}) {
			t.Errorf("with the mark %q, the prices are %v (%v)", decimal, got, err)
		}
	}
}

func TestDamagedAndOversizedFilesAreRefused(t *testing.T) {
	sound := file(sales...)
	if _, err := parquet.Read(bytes.NewReader(sound), datasets.CSVOptions{MaxBytes: 100}); err == nil || !strings.Contains(err.Error(), "3 rows of 8 columns are past the limit") {
		t.Errorf("a small limit gave %v", err)
	}
	if _, err := parquet.Read(bytes.NewReader(sound[:len(sound)-9]), datasets.CSVOptions{}); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("a short file gave %v", err)
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		damaged, at := slices.Clone(sound), rng.IntN(len(sound))
		damaged[at] ^= 1 << rng.IntN(8)
		if frame, err := parquet.Read(bytes.NewReader(damaged), datasets.CSVOptions{}); err == nil && frame.Len() != len(sales) {
			t.Errorf("damage at byte %d left %d rows", at, frame.Len())
		}
	}
}
