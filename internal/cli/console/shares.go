package console

import "gainsay/internal/session/summary"

// shares prints how the gain divides among the recipe's changes, unless there is only one.
func (p *page) shares(shares []summary.Share) {
	if len(shares) < 2 {
		return
	}
	p.line("%s", bold.Render(summary.SharesTitle+":"))
	width := 0
	for _, s := range shares {
		width = max(width, len(s.Text()))
	}
	for _, s := range shares {
		p.line("  %-*s  %s", width, s.Text(), OneLine(s.Change))
	}
}
