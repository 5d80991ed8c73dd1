package compare

import (
	"fmt"
	"slices"
	"sync"

	"github.com/csbo/csbo/internal/fingerprint"
	"github.com/csbo/csbo/internal/migrate"
)

// migration returns a function that finds a job's run in an older format, and stores it in today's beside the original.
func (c *comparison) migration() func(job) (record, bool) {
	digests := sync.OnceValues(func() (string, string) { return migrate.Problem(c.identity.model, c.identity.source) })
	const notice = "runs of an older format were migrated: their model and data were recognised by fewer points and draws than today's are"
	return func(j job) (record, bool) {
		entry, key := c.entries[j.entry], ""
		for _, r := range c.store.runs {
			if r.format == formatVersion || migrate.MethodVersion(entry.method(), r.format) != fingerprint.MethodVersion(entry.method()) {
				continue
			}
			if key == "" {
				data, formulas := digests()
				key = j.keyWith(c.options, data, formulas, migrate.Settings(c.options.settings(entry)))
			}
			// Once it is migrated, only today's fingerprint may vouch for it.
			if r.Key != key || slices.ContainsFunc(c.store.runs, func(other record) bool { return other.MigratedFrom == key }) {
				continue
			}
			r.Key, r.MigratedFrom = j.key, key
			if err := c.store.save(r); err != nil {
				c.store.warnings = append(c.store.warnings, fmt.Sprint(err))
			}
			if !slices.Contains(c.store.warnings, notice) {
				c.store.warnings = append(c.store.warnings, notice)
			}
			return r, true
		}
		return record{}, false
	}
}
