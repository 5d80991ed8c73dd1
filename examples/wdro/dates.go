package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// dateLayouts are for time.Parse, on the words and numbers of a date with spaces between them. A
// week passes for a day of the year and a quarter for a month, which keeps their order.
var dateLayouts = []string{
	"2006 1 2", "2 1 2006", "1 2 2006", "2 1 06", "1 2 06", "06 1 2", "20060102",
	"2 Jan 2006", "Jan 2 2006", "2006 Jan 2", "2 Jan 06", "Jan 2 06",
	"2006 1", "1 2006", "Jan 2006", "2006 Jan", "Jan 06", "2006 W __2", "2006 Q 1", "Q 1 2006",
}

// clockLayouts are for a time of day without its spaces. Fractions of a second need none.
var clockLayouts = []string{
	"", "15:04", "15:04:05", "3:04PM", "3:04:05PM", "15:04Z07:00", "15:04:05Z07:00", "15:04:05Z0700", "15:04:05Z07", "15:04:05MST",
}

var (
	dateAndClock = regexp.MustCompile(`^(.*?)T?(\d\d?:\d\d.*)?$`)
	dateParts    = regexp.MustCompile(`\d+|[A-Z]+`)
	// isFiller matches weekdays, and the end of 1st.
	isFiller = regexp.MustCompile(`^(MON|TUE|WED|THU|FRI|SAT|SUN|ST$|ND$|RD$|TH$)`).MatchString
	// isAmount matches a number such as 2024.5, which would pass for a month.
	isAmount = regexp.MustCompile(`^\d*[.,]\d*$|^[-+]`).MatchString
	// looksLikeDate matches a date in any language or layout, such as 1. März 2024.
	looksLikeDate = regexp.MustCompile(`^(\pL+[.,]* )?\d\d?[-. ]+\pL[\pL. ]+[- ]\d{4}\b|^(\d\d?[-./]){2}\d{4}|^\d{4}([-./]\d\d?){2}`).MatchString
)

// readDates reads a column under each layout that fits most of its cells. If none does, but it is
// named or looks like dates, it gives one timeline with no times.
func readDates(column string, cells []string, named bool) (found []timeline) {
	fault := func(text string) error {
		return fmt.Errorf("the order of time is unclear: %.60q in column %q cannot be read as a date: write dates like 2024-01-31, or set -order-by to another column, or to %q if the earliest row is first",
			text, column, fileOrder)
	}
	for _, layout := range dateLayouts {
		if !mostly(cells, func(text string) bool { _, ok := parseDate(layout, text); return ok }) {
			continue
		}
		t := timeline{column: column}
		for _, text := range cells {
			if date, ok := parseDate(layout, text); ok {
				t.times = append(t.times, float64(date.UnixMicro()))
			} else if t.fault == nil {
				t.fault = fault(text)
			}
		}
		found = append(found, t)
	}
	if found == nil && (named || mostly(cells, looksLikeDate)) {
		return []timeline{{column: column, fault: fault(cells[0])}}
	}
	return found
}

// mostly judges by about a hundred cells from all over a column.
func mostly(cells []string, holds func(string) bool) bool {
	count, all := 0, 0
	for some := range slices.Chunk(cells, 1+len(cells)/100) {
		if all++; holds(some[0]) {
			count++
		}
	}
	return 2*count > all
}

// parseDate reads a date, with or without a time of day, by one of dateLayouts.
func parseDate(layout, text string) (time.Time, bool) {
	halves := dateAndClock.FindStringSubmatch(strings.ToUpper(text))
	if halves == nil || isAmount(text) {
		return time.Time{}, false
	}
	var parts []string
	for _, part := range dateParts.FindAllString(halves[1], -1) {
		if part[0] >= 'A' {
			part = part[:min(len(part), len("Jan"))]
		}
		if !isFiller(part) {
			parts = append(parts, part)
		}
	}
	text = strings.Join(parts, " ") + "|" + strings.Join(strings.Fields(halves[2]), "")
	for _, clock := range clockLayouts {
		if date, err := time.Parse(layout+"|"+clock, text); err == nil {
			return date, true
		}
	}
	return time.Time{}, false
}
