package summary

import (
	"fmt"
	"strconv"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
)

// Answer is what a session with the objective capacity says under its result, in words.
type Answer struct {
	// Found says that there is a figure. The session's [Result] gives it, or says why there is none.
	Found bool
	// Columns names the configurations. Each row has a label, and then a cell for each of them.
	Columns []string
	Rows    [][]string
	// Remarks say what the figures rest on, and what they leave out.
	Remarks []string
}

// Answer returns nil unless the session seeks the capacity.
func (s *Document) Answer() *Answer {
	best, own, q := s.Capacity, s.Baseline.Capacity, s.Sizing
	if best == nil {
		return nil
	}
	a := &Answer{Found: best.Rate != nil, Columns: []string{"your line"}}
	shown := []*Capacity{own}
	switch {
	case len(s.Best.Stack) > 0 && s.Mode != events.ModeRegression:
		a.Columns, shown = []string{"best", "your line"}, []*Capacity{best, own}
		if why := q.NoFigure(own); why != "" && why != q.NoFigure(best) {
			a.Remarks = append(a.Remarks, "Your line: "+why)
		}
	case len(s.Baseline.Argv) == 0:
		a.Columns[0] = "this server"
	}
	if a.Found {
		a.Remarks = append(q.basis(best), a.Remarks...)
	}
	for _, l := range s.Layouts {
		if ptr.Value(l.Outcome) == events.Skipped && l.Rate != nil && l.RateInterval[0]/float64(ptr.Or(l.GPUsPerReplica, 1)) > best.RatePerGPU() {
			a.Remarks = append(a.Remarks, fmt.Sprintf("The variant %s (%s) looked better, at %s requests/s a replica, but the session ended before it could be proven. A longer budget would settle it.",
				l.Name, l.Layout, wording.Figure(l.Rate)))
		}
	}
	for _, row := range q.rows() {
		cells, known := []string{row.label}, false
		for _, c := range shown {
			cell := row.cell(c)
			cells, known = append(cells, cell), known || cell != wording.Unmeasured
		}
		if known {
			a.Rows = append(a.Rows, cells)
		}
	}
	return a
}

func (s *Sizing) basis(c *Capacity) []string {
	remarks := []string{fmt.Sprintf("The interval includes the noise between %s.", wording.Count(c.Launches, "fresh launch"))}
	if c.Launches == 1 {
		remarks[0] = "This covers one launch. The interval leaves out how much another launch of the same server may differ."
	} else if c.SideBySide != nil {
		remarks[0] += fmt.Sprintf(" They were measured with %d replicas side by side.", *c.SideBySide)
	}
	if c.Replicas != nil {
		remarks[0] += " Replicas are reckoned from its low end, with none to spare."
	}
	if c.GPUsPerReplica == nil && s.GPUHourUSD != nil {
		remarks = append(remarks, "The server's GPUs are not counted, so the hourly price stands for the whole server. To count them, give --gpus or server.requires.gpus.")
	}
	return remarks
}

type answerRow struct {
	label string
	cell  func(*Capacity) string
}

func (s *Sizing) rows() []answerRow {
	return []answerRow{
		{"layout", func(c *Capacity) string { return c.Layout }},
		{"requests/s a replica", func(c *Capacity) string { return wording.Figure(c.Rate) }},
		{"95% interval", (*Capacity).Interval},
		{"limited by", s.Binding},
		{"requests/s a GPU", func(c *Capacity) string {
			if c.GPUsPerReplica == nil {
				return wording.Unmeasured
			}
			return wording.Figure(ptr.NonZero(c.RatePerGPU()))
		}},
		{"for " + plain(ptr.Value(s.TargetRate)) + " requests/s", (*Capacity).Deployment},
		{"an hour", func(c *Capacity) string { return Dollars(c.USDPerHour) }},
		{"a million output tokens, at capacity", func(c *Capacity) string { return Dollars(c.USDPerMillionOutputTokens) }},
		{"a million output tokens, at " + plain(ptr.Value(s.TargetRate)) + " requests/s", func(c *Capacity) string { return Dollars(c.USDPerMillionOutputTokensAtTarget) }},
	}
}

// Interval writes the interval of the rate.
func (c *Capacity) Interval() string {
	if c.RateInterval == nil {
		return wording.Unmeasured
	}
	return wording.Figure(&c.RateInterval[0]) + " to " + wording.Figure(&c.RateInterval[1])
}

// Deployment writes what the target rate takes, such as "11 replicas on 22 GPUs".
func (c *Capacity) Deployment() string {
	switch {
	case c.Replicas == nil:
		return wording.Unmeasured
	case c.GPUs == nil:
		return wording.Count(*c.Replicas, "replica")
	}
	return wording.Count(*c.Replicas, "replica") + " on " + wording.Count(*c.GPUs, "GPU")
}

// Binding says what keeps the rate from being higher.
func (s *Sizing) Binding(c *Capacity) string {
	switch {
	case c.LimitedBy == nil && c.Saturated:
		return "saturation"
	case c.LimitedBy == nil:
		return wording.Unmeasured
	case c.Saturated:
		return s.DescribeLimit(*c.LimitedBy) + ", at saturation"
	}
	return s.DescribeLimit(*c.LimitedBy)
}

func plain(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
