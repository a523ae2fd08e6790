// Package colibricsv reads and writes the results file of colibri's own
// harness, which has a row for each choice that was scored.
//
// That harness prints a score for a run that stopped halfway. Here a run has a
// score only when its trailer says that every request was scored.
package colibricsv

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	"golang.org/x/text/unicode/norm"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/input"
)

const (
	runMark        = "# eval_glm "
	columns        = "req_idx,task,qi,oi,contlen,contchars,gold,logprob,greedy"
	finishedMark   = "# finished:"
	incompleteMark = "# INCOMPLETE:"
	// unlaunchedMark is the only line that the harness writes for a run that was refused before it began.
	unlaunchedMark = incompleteMark + " 0/0;"
	// maxQuestions bounds what one number in a file can make a reader allocate.
	maxQuestions = 1_000_000
)

// The index of each name in columns.
const (
	atRequest = iota
	atTask
	atQuestion
	atChoice
	atTokens
	atCharacters
	atGold
	atLogProb
	atGreedy
)

var (
	runHeader = regexp.MustCompile(`^` + runMark + `snap=(.*) tasks=(.*) limit=(-?\d+) seed=(-?\d+) started=(\S+)$`)
	// looksLikeRow matches a data row, so that one with no run header above it is refused and not skipped as a title.
	looksLikeRow = regexp.MustCompile(`^\d+ *[,;\t].*\d$`)
	counts       = regexp.MustCompile(`^# \w+: (\d+)/(\d+) `)
)

// run is one header with its rows and trailers. The harness appends, so a file may hold several.
type run struct {
	line                int
	snap, seed, started string
	limit               int
	layout              *layout
	rows                []row
	// trailers are the closing comments, of which a killed run has none. requests is the total that they give, or 0.
	trailers []string
	requests int
}

type row struct {
	task                                        string
	request, question, choice, characters, gold int
	logProb                                     float64
}

func (r *run) complete() bool {
	return len(r.trailers) == 1 && strings.HasPrefix(r.trailers[0], finishedMark) && r.requests == len(r.rows)
}

// titleLines is how many lines of other text may stand above a run's header, or above its columns.
const titleLines = 50

// unquoted removes the quotes and padding that a spreadsheet adds. The harness itself writes neither.
func unquoted(line []byte) string {
	return strings.Trim(strings.ReplaceAll(string(line), `"`, ""), ",; \t")
}

// Claims reports whether text starts as a results file does.
func Claims(text []byte) bool {
	const headBytes = 16 << 10
	for _, raw := range input.Lines(text[:min(len(text), headBytes)]) {
		if line := unquoted(raw); strings.HasPrefix(line, runMark) || strings.HasPrefix(line, unlaunchedMark) || layoutOf(string(raw)) != nil {
			return true
		}
	}
	return false
}

func parse(path string, text []byte) (runs []*run, err error) {
	refusal := func(number int, err error) error {
		return badinput.Errorf("use the file as colibri's harness wrote it", "%s:%d: %v", path, number, err)
	}
	// A line that cannot be parsed is only a title if a header follows it, so its error is held back until that is
	// known.
	var heldErr error
	skippedLines := 0
	for number, raw := range input.Lines(text) {
		line := unquoted(raw)
		var current *run
		if len(runs) > 0 {
			current = runs[len(runs)-1]
		}
		begun := current != nil && len(current.rows)+len(current.trailers) > 0
		var named *layout
		if !begun {
			named = layoutOf(string(raw))
		}
		err = nil
		switch header := runHeader.FindStringSubmatch(line); {
		case line == "" || strings.HasPrefix(line, unlaunchedMark):
		case header != nil && (current == nil || heldErr == nil):
			limit, _ := strconv.Atoi(header[3]) // a limit too large for an int is as good as none
			runs = append(runs, &run{line: number, snap: header[1], limit: limit, seed: header[4], started: header[5], layout: harnessLayout})
			heldErr, skippedLines = nil, 0
		case current == nil:
			err = errors.Newf("the file does not start with %q and the run's settings", strings.TrimSpace(runMark))
		case named != nil:
			current.layout, heldErr, skippedLines = named, nil, 0
		default:
			if err = current.add(string(raw), line); err == nil && heldErr != nil {
				return nil, heldErr
			}
		}
		if err == nil {
			continue
		}
		heldErr = cmp.Or(heldErr, refusal(number, err))
		if skippedLines++; begun || named != nil || skippedLines > titleLines || looksLikeRow.MatchString(line) {
			return nil, heldErr
		}
	}
	if heldErr != nil {
		return nil, heldErr
	}
	return runs, nil
}

func (r *run) add(raw, line string) error {
	switch {
	case strings.HasPrefix(line, finishedMark) || strings.HasPrefix(line, incompleteMark):
		return r.addTrailer(line)
	case len(r.trailers) > 0:
		return errors.Newf("%.80q follows the run's trailer", line)
	}
	fields, err := r.layout.fields(raw)
	if err != nil {
		return err
	}
	next, err := parseRow(fields)
	if err != nil {
		return err
	}
	previous := row{request: -1, question: -1}
	if len(r.rows) > 0 {
		previous = r.rows[len(r.rows)-1]
	}
	if !follows(previous, next) {
		return errors.Newf("request %d is out of order, or a row before it is lost", next.request)
	}
	r.rows = append(r.rows, next)
	return nil
}

// follows reports whether a row can come next. Whole questions may be skipped, since an export leaves out those that
// errored.
func follows(previous, next row) bool {
	skipped := next.request - previous.request - 1
	switch {
	case next.task != previous.task:
		previous.question = -1
	case next.question == previous.question:
		return skipped == 0 && next.choice == previous.choice+1 && next.gold == previous.gold
	}
	gap := next.question - previous.question - 1
	return next.choice == 0 && gap >= 0 && skipped >= gap && (gap > 0 || skipped == 0)
}

func (r *run) addTrailer(line string) error {
	r.trailers = append(r.trailers, line)
	m := counts.FindStringSubmatch(line)
	if m == nil {
		return nil
	}
	if m[1] != strconv.Itoa(len(r.rows)) {
		return errors.Newf("the trailer counts %.20s rows, and the run has %d", m[1], len(r.rows))
	}
	r.requests, _ = strconv.Atoi(m[2]) // an overflow gives the largest int, which still means an incomplete run
	if len(r.rows) > 0 && r.rows[len(r.rows)-1].request >= r.requests {
		return errors.Newf("the trailer counts %d requests, and the rows name more", r.requests)
	}
	return nil
}

func parseRow(fields []string) (r row, err error) {
	integer := func(i, least, most int) int {
		n, problem := strconv.Atoi(strings.TrimSuffix(fields[i], ".0"))
		if err == nil && (problem != nil || n < least || n > most) {
			err = errors.Newf("%s is %.40q, not a whole number from %d to %d", columnNames[i], fields[i], least, most)
		}
		return n
	}
	r = row{
		request:    integer(atRequest, 0, math.MaxInt32),
		task:       norm.NFC.String(fields[atTask]),
		question:   integer(atQuestion, 0, maxQuestions-1),
		choice:     integer(atChoice, 0, math.MaxInt32),
		characters: integer(atCharacters, 1, math.MaxInt32),
		gold:       integer(atGold, 0, math.MaxInt32),
	}
	// These two are checked, and not needed.
	integer(atTokens, 1, math.MaxInt32)
	integer(atGreedy, 0, 1)
	if err != nil {
		return r, err
	}
	if r.task == "" {
		return r, errors.New("the task is empty")
	}
	// Older harnesses let nan and inf through.
	r.logProb, err = strconv.ParseFloat(strings.Replace(fields[atLogProb], "-nan", "nan", 1), 64)
	if err != nil || r.logProb > 0 && !math.IsInf(r.logProb, 0) {
		return r, errors.Newf("logprob is %.40q, which is not a log-likelihood", fields[atLogProb])
	}
	return r, nil
}
