package main

import (
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
)

// scoreFlag is --baseline-score. Its value is nil until it is given.
type scoreFlag struct{ value *float64 }

func (s *scoreFlag) add(cmd *cobra.Command) {
	cmd.Flags().Var(s, "baseline-score", "a `SCORE` from elsewhere, such as 0.79 or 79%, for where no reference was measured")
}

func (s *scoreFlag) Set(text string) error {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	score, err := strconv.ParseFloat(number, 64)
	if percent {
		score /= 100
	}
	if err != nil || !(score >= 0 && score <= 1) {
		return errors.New("a score runs from 0 to 1, or from 0% to 100%")
	}
	s.value = &score
	return nil
}

func (s *scoreFlag) String() string {
	if s.value == nil {
		return ""
	}
	return strconv.FormatFloat(*s.value, 'g', -1, 64)
}

func (*scoreFlag) Type() string { return "score" }
