package sim

import (
	"hash/crc64"
	"strings"
	"sync"
)

// split cuts text into tokens that join to give it back: each is a word with the space before it.
func split(text string) []string {
	var tokens []string
	start := 0
	eachToken(text, func(end int) {
		tokens, start = append(tokens, text[start:end]), end
	})
	if start < len(text) && len(tokens) > 0 {
		tokens[len(tokens)-1] += text[start:]
	}
	return tokens
}

// eachToken calls fn with the offset at which each word ends.
func eachToken(text string, fn func(end int)) {
	for i := range len(text) {
		if text[i] > ' ' && (i+1 == len(text) || text[i+1] <= ' ') {
			fn(i + 1)
		}
	}
}

const (
	fillerToken  = " word"
	fillerTokens = 4096
)

var fillerText = strings.Repeat(fillerToken, fillerTokens)

func filler(tokens int) string {
	if tokens > fillerTokens {
		return strings.Repeat(fillerToken, tokens)
	}
	return fillerText[:tokens*len(fillerToken)]
}

var crcTable = crc64.MakeTable(crc64.ECMA)

// extend returns the hash of a text from the hash of its beginning and the rest. It is the same in every launch.
func extend(hash uint64, rest string) uint64 { return crc64.Update(hash, crcTable, []byte(rest)) }

// scramble is MurmurHash3's finaliser. It turns related numbers into unrelated ones.
func scramble(x uint64) uint64 {
	x = (x ^ x>>33) * 0xff51afd7ed558ccd
	x = (x ^ x>>33) * 0xc4ceb9fe1a85ec53
	return x ^ x>>33
}

const (
	blockTokens = 16
	// cacheBlocks is the size of each of the cache's two generations.
	cacheBlocks = 1 << 19
)

// prefixCache remembers whole blocks by the hash of the prompt up to their end.
// When the young generation is full, the old one is forgotten.
type prefixCache struct {
	mu         sync.Mutex
	young, old map[uint64]bool
}

// use stores a prompt's blocks, and returns how many of its first tokens were there already.
func (c *prefixCache) use(prompt string) (cached int) {
	var blocks []uint64
	var hash uint64
	tokens, start := 0, 0
	eachToken(prompt, func(end int) {
		if tokens++; tokens%blockTokens == 0 {
			hash, start = extend(hash, prompt[start:end]), end
			blocks = append(blocks, hash)
		}
	})

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.young == nil || len(c.young) >= cacheBlocks {
		c.young, c.old = map[uint64]bool{}, c.young
	}
	for i, block := range blocks {
		if cached == i*blockTokens && (c.young[block] || c.old[block]) {
			cached += blockTokens
		}
		c.young[block] = true
	}
	return cached
}
