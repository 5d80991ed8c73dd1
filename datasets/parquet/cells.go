package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/csbo/csbo/datasets/internal/cell"
	"github.com/csbo/csbo/internal/npy"
)

// spelling writes a value that is not null as a CSV file would.
type spelling func(parquet.Value) string

func spellingOf(t parquet.Type) spelling {
	logical := t.LogicalType()
	if logical == nil {
		return plain
	}
	switch kind := logical.Value.(type) {
	case *format.DateType:
		return func(v parquet.Value) string { return cell.OfTime(sinceEpoch(integer(v), 0, 0)) }
	case *format.TimestampType:
		return func(v parquet.Value) string {
			return cell.OfTime(sinceEpoch(0, integer(v), kind.Unit.Value.Duration()))
		}
	case *format.TimeType:
		return func(v parquet.Value) string {
			return sinceEpoch(0, integer(v), kind.Unit.Value.Duration()).Format("15:04:05.999999999")
		}
	case *format.DecimalType:
		return func(v parquet.Value) string { return decimal(unscaled(v), kind.Scale) }
	case *format.Float16Type:
		return func(v parquet.Value) string {
			return cell.OfNumber(npy.HalfToFloat(binary.LittleEndian.Uint16(v.ByteArray())))
		}
	case *format.UUIDType:
		return func(v parquet.Value) string { return hex.EncodeToString(v.ByteArray()) }
	case *format.IntType:
		if !kind.IsSigned {
			return unsigned
		}
	}
	return plain
}

func plain(v parquet.Value) string {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.FormatBool(v.Boolean())
	case parquet.Int32, parquet.Int64:
		return strconv.FormatInt(integer(v), 10)
	case parquet.Float:
		return cell.OfNumber(float64(v.Float()))
	case parquet.Double:
		return cell.OfNumber(v.Double())
	case parquet.Int96: // Spark's timestamp: nanoseconds, and then a Julian day
		const julianEpoch = 2440588
		words := v.Int96()
		return cell.OfTime(sinceEpoch(int64(words[2])-julianEpoch, int64(words[1])<<32|int64(words[0]), time.Nanosecond))
	}
	if !utf8.Valid(v.ByteArray()) {
		return hex.EncodeToString(v.ByteArray())
	}
	return string(v.ByteArray())
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func unsigned(v parquet.Value) string {
	if v.Kind() == parquet.Int32 {
		return strconv.FormatUint(uint64(v.Uint32()), 10)
	}
	return strconv.FormatUint(v.Uint64(), 10)
}

// sinceEpoch is so many days and ticks after the start of 1970.
func sinceEpoch(days, ticks int64, tick time.Duration) time.Time {
	const day = 24 * 60 * 60
	perSecond := int64(time.Second / max(tick, 1))
	return time.Unix(days*day+ticks/perSecond, ticks%perSecond*int64(tick)).UTC()
}

// decimal spells digits·10^−scale.
func decimal(digits *big.Int, scale int32) string {
	const mostPlaces = 76 // Arrow's widest decimal
	if scale < 0 || scale > mostPlaces {
		return digits.String() + "e" + strconv.Itoa(-int(scale))
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return new(big.Rat).SetFrac(digits, unit).FloatString(int(scale))
}

// unscaled is a decimal's digits: an integer, or bytes in big-endian two's complement.
func unscaled(v parquet.Value) *big.Int {
	if kind := v.Kind(); kind == parquet.Int32 || kind == parquet.Int64 {
		return big.NewInt(integer(v))
	}
	bytes := v.ByteArray()
	n := new(big.Int).SetBytes(bytes)
	if len(bytes) > 0 && bytes[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bytes))))
	}
	return n
}
