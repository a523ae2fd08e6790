package workload

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/input"
)

var (
	// timeFields may hold a request's arrival time. The first that a row has is used.
	timeFields = []string{"timestamp", "timestamp_s", "timestamp_ms", "timestamp_us", "timestamp_ns", "arrival_time", "arrival_s", "arrival_ms", "arrived_at"}
	// units are by the ending of a field's name.
	units = map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}
	// secondsFields are particular to the traces that count in seconds: BurstGPT's, Alibaba's Bailian traces and Vidur's.
	secondsFields = []string{"request_tokens", "log_type", "parent_chat_id", "arrived_at"}
	// dateLayouts each take a fraction of a second too. An order of day and month that differs between countries is not among them.
	dateLayouts = []string{
		"2006-01-02 15:04:05", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05Z07", "2006-01-02 15:04:05 UTC",
		"2006/1/2 15:04:05", "2 Jan 2006 15:04:05", "2-Jan-2006 15:04:05", "Jan 2, 2006 15:04:05",
	}
)

// maxTimestamp leaves room for nanoseconds since 1970.
const maxTimestamp = 4e18

// clock reads the arrival times of one trace. Its first row settles their unit.
type clock struct {
	// unit is 0 for dates.
	unit time.Duration
	// assumed says that nothing but the names of Mooncake's fields speaks for the unit.
	assumed bool
	started bool
	// first is the first row's time, as a number or as a date.
	first     float64
	firstDate time.Time
}

// read returns a row's time, in nanoseconds after the first row's.
func (c *clock) read(row input.Row, name, text string) (float64, error) {
	date, isDate := parseDate(text)
	if !c.started && isDate {
		c.started, c.firstDate = true, date
	}
	if c.started && c.unit == 0 {
		if !isDate {
			return 0, errors.Newf("%s must be a date such as 2024-05-10 18:17:03.979, as in the first row, not %.40q", name, text)
		}
		return float64(date.Sub(c.firstDate)), nil
	}
	x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(x >= 0 && x <= maxTimestamp) {
		return 0, errors.Newf("%s must be a plain number from 0 up or, in every row, a date such as 2024-05-10 18:17:03.979, not %.40q", name, text)
	}
	if !c.started {
		c.started, c.first = true, x
		if c.unit, c.assumed = unitOf(row, name, x); c.unit == 0 {
			return 0, badinput.Errorf("Name the column timestamp_s or timestamp_ms.", "nothing shows whether %s is in seconds or in milliseconds", name)
		}
	}
	return math.Round((x - c.first) * float64(c.unit)), nil
}

func parseDate(text string) (time.Time, bool) {
	if text = strings.TrimSpace(text); !strings.Contains(text, ":") {
		return time.Time{}, false
	}
	if len(text) >= len(time.DateTime) && text[4] == '-' {
		text = text[:len(time.DateOnly)] + " " + text[len(time.DateOnly)+1:] // ISO 8601 has a T there.
	}
	for _, layout := range dateLayouts {
		if date, err := time.Parse(layout, text); err == nil {
			return date, true
		}
	}
	return time.Time{}, false
}

// unitOf weighs the evidence for the unit of a time x, strongest first. It returns 0 if there is none.
func unitOf(row input.Row, name string, x float64) (unit time.Duration, assumed bool) {
	if unit = units[name[strings.LastIndexByte(name, '_')+1:]]; unit > 0 {
		return unit, false
	}
	// A time since 1970 falls between 2017 and 2049 in one unit only.
	const earliest, latest = 1.5e9, 2.5e9
	for _, unit := range units {
		if s := x * unit.Seconds(); s >= earliest && s < latest {
			return unit, false
		}
	}
	if _, value := field(row, secondsFields...); value != "" || isBurstGPT(row) {
		return time.Second, false
	}
	if _, mooncake := row.Fields["input_length"]; mooncake && name == "timestamp" {
		return time.Millisecond, row.Fields["hash_ids"] == ""
	}
	return 0, false
}

// isBurstGPT knows that trace by what is left of it once its lengths have been given Mooncake's names. A row with hash_ids
// has been through a converter, which also turns its seconds into milliseconds.
func isBurstGPT(row input.Row) bool {
	model := strings.TrimSpace(row.Fields["model"])
	_, total := row.Fields["total_tokens"]
	return row.Fields["hash_ids"] == "" && (model == "ChatGPT" || model == "GPT-4" || model != "" && total && row.JSON == nil)
}
