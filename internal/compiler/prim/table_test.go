package prim

import (
	"reflect"
	"strings"
	"testing"
)

func TestEveryRowIsComplete(t *testing.T) {
	names := map[string]bool{}
	for kind := Kind(1); kind < kindCount; kind++ {
		r := table[kind]
		for column, filled := range map[string]bool{
			"name of its own": r.name != "" && !names[r.name],
			"shape":           r.shape != nil,
			"value":           r.value != nil,
			"derivative":      len(r.derivative) > 0,
			"smoothness":      r.smoothness != 0,
			"kernel":          0 < r.kernel && r.kernel < KernelCount,
		} {
			if !filled {
				t.Errorf("kind %d (%s) has no %s", kind, r.name, column)
			}
		}
		names[r.name] = true
	}
}

// variants sets v to other values than zero, one part of it at a time, and calls visit with each.
func variants(v reflect.Value, visit func()) {
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(true)
		visit()
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		variants(v.Index(0), visit)
		variants(v.Index(1), visit)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		variants(v.Elem(), visit)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				variants(value, visit)
			}
		}
	case reflect.String:
		v.SetString("name")
		visit()
	default:
		v.SetInt(7)
		visit()
	}
	v.SetZero()
}

func TestEveryAttributeIsPartOfAnOpsIdentity(t *testing.T) {
	seen := map[string]bool{}
	for kind := Kind(1); kind < kindCount; kind++ {
		op := Op{Kind: kind}
		seen[op.String()] = true
		for i := 1; i < len(fieldNames); i++ {
			variants(reflect.ValueOf(&op).Elem().Field(i), func() {
				if seen[op.String()] {
					t.Errorf("%s does not show its attribute %s", op, fieldNames[i])
				}
				seen[op.String()] = true
			})
		}
	}
}

func TestAnUndeclaredAttributeIsRefused(t *testing.T) {
	if _, err := (Op{Kind: Exp, Length: 2}).Infer(Shape{2}); err == nil || !strings.Contains(err.Error(), "exp: it has no attribute length") {
		t.Errorf("got the error %v", err)
	}
}
