package stream

import "math"

// Bounds returns the fewest and the most tokens that the reply can have held. tokensPerWord is the server's count for a
// common four-letter word, which is 1 for nearly every real tokenizer.
func (r *Reply) Bounds(tokensPerWord float64) (least, most int) {
	const (
		// margin allows for text that a tokenizer splits more finely than most.
		margin = 1.5
		// specialTokens open or end a reply without a trace in the stream, and markupTokens wrap a tool call.
		specialTokens, markupTokens = 3, 16
	)
	// A proxy may cut a token into several events, and a few tokenizers join words, but not both.
	least = min(r.Chunks, r.Text.Words) * 9 / 10
	byText := int(math.Ceil(margin * max(tokensPerWord, 1) * float64(r.Text.Pieces)))
	switch {
	case r.Text.Words == 0: // It is not prose, so each byte may be a token.
		byText = max(byText, r.Text.Bytes)
	case r.Text.Pieces <= r.Chunks && tokensPerWord <= 1: // No event had the text for a second token.
		byText = r.Chunks
	}
	return least, max(r.Chunks, byText) + r.Empty + r.HiddenReasoning + markupTokens*r.Parts + specialTokens
}

// TokensAtFirst returns how many of the reply's tokens had been produced when its first text arrived.
func (r *Reply) TokensAtFirst(tokens int) int {
	// Each later event holds a token at least.
	most := max(tokens-(r.Chunks-r.Leading-1), 1)
	// The token that ends a reply has no event.
	if tokens <= r.Chunks+1 {
		return min(r.Leading+1, most)
	}
	byText := float64(tokens-r.HiddenReasoning) * float64(r.FirstBytes) / float64(max(r.Text.Bytes, 1))
	known := max(r.FirstTokens, r.HiddenReasoning+max(int(math.Round(byText)), 1))
	return min(known, most)
}
