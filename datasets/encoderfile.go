package datasets

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/csbo/csbo/internal/atomicfile"
)

const (
	encoderFormat = "csbo-encoder"
	// Version 2 adds the target, and columns whose spellings are distinct. Version 3 adds sparse features.
	encoderVersion = 3
)

type formatStamp struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type savedEncoder struct {
	formatStamp
	Positions int             `json:"headerless_columns,omitempty"`
	Columns   []encodedColumn `json:"columns"`
	Target    *encodedColumn  `json:"target,omitempty"`
	Sparse    bool            `json:"sparse,omitempty"`
}

// Save writes the encoder as JSON, to keep beside the x that was trained on its
// features. If it fails, any file that was at path stays as it was.
func (e *Encoder) Save(path string) error {
	if e == nil || len(e.columns) == 0 {
		return errNoEncoder
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		writer := json.NewEncoder(w)
		writer.SetIndent("", "  ")
		return writer.Encode(e)
	})
}

// LoadEncoder reads what [Encoder.Save] wrote. The result gives the same
// features as the encoder that was saved, bit for bit.
func LoadEncoder(path string) (*Encoder, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	e := &Encoder{}
	if err := e.UnmarshalJSON(content); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return e, nil
}

// MarshalJSON lets an encoder be a field of a program's own JSON file.
//
// The format's version is 3 if the encoder is sparse, 2 if it has a target or a Distinct column, and otherwise 1.
// Older versions stay readable, and a newer one is refused.
func (e Encoder) MarshalJSON() ([]byte, error) {
	if len(e.columns) == 0 {
		return nil, errNoEncoder
	}
	// Older programs can read version 1, and must refuse what they would misread.
	version := 1
	if e.target != nil || slices.ContainsFunc(e.columns, func(c encodedColumn) bool { return c.Distinct }) {
		version = 2
	}
	if e.sparse {
		version = 3
	}
	return json.Marshal(savedEncoder{formatStamp{encoderFormat, version}, e.positions, e.columns, e.target, e.sparse})
}

// UnmarshalJSON reads what [Encoder.MarshalJSON] wrote, in this version of the
// format or an earlier one.
func (e *Encoder) UnmarshalJSON(content []byte) error {
	var saved savedEncoder
	// The stamp comes first, since a newer version may differ in any other way.
	if err := json.Unmarshal(content, &saved.formatStamp); err != nil || saved.Format != encoderFormat || saved.Version < 1 {
		return errors.New("this is not a saved encoder, or it is cut short: use the file that Encoder.Save wrote")
	}
	if saved.Version > encoderVersion {
		return fmt.Errorf("the encoder was saved in version %d of its format, and this program reads up to version %d: update csbo", saved.Version, encoderVersion)
	}
	err := json.Unmarshal(content, &saved)
	if err == nil {
		err = saved.check()
	}
	if err != nil {
		return fmt.Errorf("the saved encoder is damaged (%w): fit and save it again", err)
	}
	*e = Encoder{saved.Columns, saved.Target, saved.Positions, saved.Sparse}
	return nil
}

func (s savedEncoder) check() error {
	if len(s.Columns) == 0 {
		return errors.New("it has no columns")
	}
	if t := s.Target; t != nil && (len(t.Categories) > 0 || len(t.Features) != 1 || t.Features[0].Deviation <= 0) {
		return fmt.Errorf("the target %q has an impossible scale", t.Name)
	}
	for _, c := range s.Columns {
		if want := max(len(c.Categories), 1); len(c.Features) != want {
			return fmt.Errorf("column %q has %d features, not %d", c.Name, len(c.Features), want)
		}
		if slices.ContainsFunc(c.Features, func(f standardiser) bool {
			return f.Deviation < 0 || len(c.Categories) > 0 && (notFinite(f.apply(0)) || notFinite(f.apply(1)) || s.Sparse && f.Mean != 0)
		}) {
			return fmt.Errorf("column %q has an impossible deviation", c.Name)
		}
	}
	return nil
}
