package page

import (
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
	"gainsay/services/report/internal/dossier"
)

type testSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	tally
	Suite testSuite `xml:"testsuite"`
}

type tally struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type testSuite struct {
	tally
	Skipped    int        `xml:"skipped,attr"`
	Timestamp  string     `xml:"timestamp,attr"`
	Properties []property `xml:"properties>property"`
	Cases      []testCase `xml:"testcase"`
}

type property struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

// testCase has at most one of Failure, Error and Skipped. Most readers count a skipped case towards a pass, so a result
// that is still in doubt is an error.
type testCase struct {
	Name    string   `xml:"name,attr"`
	Class   string   `xml:"classname,attr"`
	Time    string   `xml:"time,attr"`
	Failure *finding `xml:"failure"`
	Error   *finding `xml:"error"`
	Skipped *finding `xml:"skipped"`
	Output  string   `xml:"system-out,omitempty"`
}

type finding struct {
	Type    string `xml:"type,attr,omitempty"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit returns a session as one suite, with a case for its result and one for each variant. The dossier must be of redacted events.
func JUnit(d *dossier.Dossier) ([]byte, error) {
	p := briefOf(d)
	suite := testSuite{
		tally: tally{Name: p.Name, Time: fmt.Sprintf("%.3f", p.ChargedS)}, Timestamp: p.StartedAt.UTC().Format("2006-01-02T15:04:05"),
		Properties: []property{{"session", p.Session}, {"status", string(p.Status)}, {"simulated", fmt.Sprint(p.Simulated)}},
	}
	suite.add(p.resultCase(), p.ChargedS)
	tables := p.SideBySide()
	for _, v := range p.Tried() {
		suite.add(p.variantCase(v, tables), 0)
	}
	for _, name := range d.Undecided(p.Document) {
		suite.add(testCase{Name: "variant " + name, Error: &finding{Type: "undecided", Message: "It has no verdict."}}, 0)
	}
	all := testSuites{tally: suite.tally, Suite: suite}
	all.Name = "gainsay"
	text, err := xml.MarshalIndent(all, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, text), errors.Wrap(err, "writing JUnit")
}

func (s *testSuite) add(c testCase, seconds float64) {
	c.Class, c.Time = "gainsay."+s.Name, fmt.Sprintf("%.3f", seconds)
	switch s.Tests++; {
	case c.Failure != nil:
		s.Failures++
	case c.Error != nil:
		s.Errors++
	case c.Skipped != nil:
		s.Skipped++
	}
	s.Cases = append(s.Cases, c)
}

func (p *sessionPage) resultCase() testCase {
	h := p.Result
	lines := []string{h.Line() + ".", h.Basis}
	for _, c := range p.Caveats {
		lines = append(lines, c.Title+". "+c.Text)
	}
	lines = append(lines, sizingLines(p.Deployment)...)
	if p.Validation.Metrics != nil && p.Comparisons != nil {
		lines = append(lines, p.Comparisons[0].lines()...)
	}
	for _, b := range p.Bottlenecks {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("Bottleneck of %s: %s. %s %s", b.Of, b.Name, b.Evidence, b.Advice)))
	}
	c := testCase{Name: "result", Output: strings.Join(lines, "\n")}
	found := func(kind string) *finding { return &finding{kind, lines[0], c.Output} }
	switch {
	case p.Mode == events.ModeRegression && p.Regression() == summary.Regressed && p.Status != events.StatusWithdrawn:
		c.Failure = found("regressed")
	case p.Status == events.StatusDegraded && h.Tone == summary.Bad:
		c.Failure = found("limits")
	case p.Status != events.StatusCompleted:
		c.Error = found(string(p.Status))
		c.Error.Message = strings.TrimSpace("The session is " + string(p.Status) + ". " + ptr.Value(p.Detail))
	case p.Imported != nil:
		c.Skipped = &finding{Message: "Another tool measured these figures, so nothing here has tested them."}
	case h.Tone == summary.Bad:
		c.Failure = found("failed")
	case h.Tone == summary.Warn:
		c.Error = found("inconclusive")
	}
	return c
}

func (p *sessionPage) variantCase(v summary.Verdict, tables []summary.SideBySide) testCase {
	message := capital(summary.ReasonWords(v.Reason)) + "."
	if p.Imported == nil {
		message += " " + v.Detail
	}
	lines := []string{message}
	if v.GainPct != nil {
		lines = append(lines, fmt.Sprintf("Gain: %s (%s)", wording.Gain(v.GainPct), wording.Interval(v.GainIntervalPct)))
	}
	lines = append(lines, p.comparisonOf(v, tables).lines()...)
	c := testCase{Name: "variant " + v.Variant, Output: strings.Join(lines, "\n")}
	found := &finding{string(v.Reason), message, c.Output}
	switch tested := p.Mode == events.ModeRegression; {
	case p.Status == events.StatusWithdrawn:
		c.Error = &finding{Type: "withdrawn", Message: "The session has been withdrawn."}
	case tested && v.Regression() == summary.Regressed:
		c.Failure = found
	case tested && (v.Regression() == summary.Inconclusive || p.CheckWasVoid()):
		c.Error = found
	case !tested && (v.Outcome != events.Keep || p.Imported != nil):
		// A variant that a tuning session does not keep is no fault.
		c.Skipped = &finding{Message: string(v.Outcome) + ". " + message}
	}
	return c
}
