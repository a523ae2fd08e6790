package summary

import "gainsay/events"

// RecipeCaveats returns what whoever uses the best launch should know.
func (s *Session) RecipeCaveats() (caveats []string) {
	if s.Status == events.StatusWithdrawn {
		caveats = append(caveats, "this session has been withdrawn")
	}
	if len(s.Best.Stack) > 0 && s.Mode != events.ModeRegression && !s.Validation.Confirmed {
		caveats = append(caveats, "this recipe is unconfirmed: no validation has shown its gain")
	}
	if len(s.Best.Stack) > 0 && !s.Best.AccuracyChecked {
		caveats = append(caveats, "this recipe's accuracy was not checked")
	}
	return caveats
}
