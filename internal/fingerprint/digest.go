// Package fingerprint tells whether two runs have the same model, data and
// settings. Checkpoints and kept runs store its results, so any change to what
// it computes needs a new version of both formats, and a migration.
package fingerprint

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"math"

	"github.com/csbo/csbo/model"
)

// looseBits are the last bits of data that may differ between processors.
const looseBits = 28

// Text is a string as the numbers of its bytes, since stored arrays hold only numbers.
func Text(text string) []float64 {
	numbers := make([]float64, len(text))
	for i := range numbers {
		numbers[i] = float64(text[i])
	}
	return numbers
}

// Of is the digest of every bit of the values.
func Of(values model.Values) string {
	d := New()
	d.Values(values)
	return d.Sum()
}

// Digest hashes a sequence of things, so that no two sequences run together.
type Digest struct{ hash hash.Hash }

// New returns the digest of nothing.
func New() Digest { return Digest{sha256.New()} }

// Sum is 32 hexadecimal digits.
func (d Digest) Sum() string { return fmt.Sprintf("%x", d.hash.Sum(nil)[:16]) }

// Add adds things as they print.
func (d Digest) Add(things ...any) {
	for _, thing := range things {
		fmt.Fprintf(d.hash, "%q", fmt.Sprint(thing))
	}
}

// Rounded leaves out the digits that depend on the processor or on the order of a sum.
func (d Digest) Rounded(v float64) { d.Add(fmt.Sprintf("%.9e", v)) }

// Values adds names, shapes and every bit of the numbers.
func (d Digest) Values(values model.Values) { d.values(values, 0) }

// Loosely is Values without the bits that depend on the processor.
func (d Digest) Loosely(values model.Values) { d.values(values, looseBits) }

// values rounds away that many of each number's last bits.
func (d Digest) values(values model.Values, dropped int) {
	for _, t := range values {
		d.Add(t.Name, []int(t.Shape))
		if t.Sparse == nil {
			d.numbers(t.Data, dropped)
		} else {
			d.entries(t, dropped)
		}
	}
}

// entries adds the rows of a sparse tensor.
func (d Digest) entries(t model.Tensor, dropped int) {
	var places []byte
	for _, row := range t.Data {
		columns, values := t.Sparse.Row(int(row))
		d.numbers(values, dropped)
		places = places[:0]
		for _, j := range columns {
			places = binary.LittleEndian.AppendUint32(places, uint32(j))
		}
		d.hash.Write(places)
	}
}

func (d Digest) numbers(data []float64, dropped int) {
	d.Add(len(data))
	buffer := make([]byte, 0, 8*min(len(data), 512))
	for i, v := range data {
		buffer = binary.LittleEndian.AppendUint64(buffer, (math.Float64bits(v)+1<<dropped>>1)>>dropped)
		if len(buffer) == cap(buffer) || i == len(data)-1 {
			d.hash.Write(buffer)
			buffer = buffer[:0]
		}
	}
}
