package console

import (
	"fmt"
	"io"

	"charm.land/lipgloss/v2"

	"gainsay/internal/base/wording"
	"gainsay/internal/cli/doctor"
)

var statusStyles = map[doctor.Status]lipgloss.Style{doctor.OK: green, doctor.Absent: faint, doctor.Warning: yellow, doctor.Broken: red}

// Doctor prints each finding, with its remedy below it.
func Doctor(w io.Writer, report doctor.Report) error {
	p := newPage(w)
	for _, c := range report.Checks {
		style := statusStyles[c.Status]
		p.prose(fmt.Sprintf("%-9s  %-10s  %s  ", c.Area, OneLine(c.Name), style.Render(fmt.Sprintf("%-7s", c.Status))), OneLine(c.Detail))
		if c.Remedy != nil {
			p.prose(fmt.Sprintf("%32s", ""), wording.Printable(*c.Remedy))
		}
	}
	if report.OK {
		p.line("\nSessions can run here. What is absent matters only to a plan that uses it.")
	} else {
		p.line("\nNo session can run until what is broken is put right.")
	}
	return p.flush(w)
}
