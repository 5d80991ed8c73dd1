// Package fingerprint tells whether two runs have the same model, data and
// settings. Checkpoints and kept runs store its results.
//
// What it computes is format 1, which is frozen: any change makes users' files
// look like another run's. It hashes the Go names of types and of fields that are
// not zero, in their order, so a setting may gain a field but may not be renamed
// or moved to another package. A new format must name what it hashes, and
// format 1 must still be read. format1_test.go holds the first release's digests.
package fingerprint

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"math"

	"github.com/csbo/csbo/model"
)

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

// values rounds away that many of each number's last bits.
func (d Digest) values(values model.Values, dropped int) {
	for _, t := range values {
		d.Add(t.Name, []int(t.Shape))
		d.numbers(t.Data, dropped)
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
