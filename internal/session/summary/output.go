package summary

// Output is what one launch wrote to one stream.
type Output struct {
	// Of gives the launch's variant or purpose, and its side.
	Of      string `json:"of"`
	Attempt string `json:"attempt"`
	// Stream is stderr or stdout.
	Stream string `json:"stream"`
	Text   string `json:"text"`
}
