package summary

// Output is what one launch wrote to one stream.
type Output struct {
	// Of names the launch: its variant, or else its purpose, and then its side of the pair.
	Of      string `json:"of"`
	Attempt string `json:"attempt"`
	// Stream is stderr or stdout.
	Stream string `json:"stream"`
	Text   string `json:"text"`
}
