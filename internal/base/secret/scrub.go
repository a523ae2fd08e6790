package secret

import "slices"

func mask(text string, spans []span) string {
	return replace(text, spans, func(span) string { return "[secret]" })
}

// Scrub masks the values in a program's output or an error, and whatever else is a credential by its name or its shape.
func Scrub(text string, values []string) string {
	return mask(text, find(text, append(slices.Clip(inProse), findValues(values))...))
}

// ScrubReply is [Scrub] for a model's reply, which is graded afterwards. A right answer may set a password or hold a common
// word, so it masks only the tokens of known services, and the values that are not plain words.
func ScrubReply(text string, values []string) string {
	return mask(text, find(text, findTokens, findValues(slices.DeleteFunc(slices.Clone(values), isPlain))))
}
