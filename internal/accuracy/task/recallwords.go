package task

import (
	"math/rand/v2"
	"sort"
)

// Up to fewKeys keys get everyday names, which a very small model can tell
// apart. More keys get made-up names that differ in a letter or two, so that a
// large model, too, has to attend to exactly the right place.
const fewKeys = 16

var everydayNames = []string{
	"Alice", "Anna", "Ben", "Bob", "Carl", "Carol", "Dan", "Diana", "Emma", "Eric", "Fiona", "Frank",
	"George", "Grace", "Helen", "Henry", "Irene", "Ivan", "Jack", "Julia", "Kate", "Kevin", "Laura", "Leo",
	"Maria", "Mike", "Nancy", "Nick", "Olivia", "Oscar", "Paul", "Peter", "Rachel", "Rose", "Sam", "Sarah",
	"Tina", "Tom", "Victor", "Wendy",
}

var syllables = []string{"al", "an", "ar", "at", "el", "en", "er", "et", "il", "in", "ir", "it", "ol", "on", "or", "ot"}

// namePool is the number of names that an item's keys are drawn from.
func namePool(keys int) int {
	if keys <= fewKeys {
		return len(everydayNames)
	}
	return 2 * keys
}

// keyName spells the i-th name of the pool. Made-up names are all of one
// length, so that none is the start of another.
func keyName(i, keys int) string {
	if keys <= fewKeys {
		return everydayNames[i]
	}
	name := "Mar"
	for range syllablesFor(keys) {
		name += syllables[i%len(syllables)]
		i /= len(syllables)
	}
	return name
}

func syllablesFor(keys int) int {
	n := 2
	for room := len(syllables) * len(syllables); room < namePool(keys); room *= len(syllables) {
		n++
	}
	return n
}

// Token counts are estimates, since no tokenizer is at hand. They suit one that
// spells numbers digit by digit, and others need fewer tokens than these.
const (
	questionTokens = 24
	fillerTokens   = 8
)

// tokensFor estimates the length of a prompt without padding.
func tokensFor(keys int) int {
	if keys <= fewKeys {
		return questionTokens + 9*keys
	}
	digits := 3
	for room := 900; room < 2*keys; room *= 10 {
		digits++
	}
	return questionTokens + (6+syllablesFor(keys)+digits)*keys
}

// keysFitting is the most keys that a prompt of that length holds, and at least one.
func keysFitting(tokens int) int {
	return max(sort.Search(tokens, func(keys int) bool { return tokensFor(keys+1) > tokens }), 1)
}

var fillerWords = [][]string{
	{"The old", "The small", "The quiet", "The green", "The narrow", "The distant", "The empty", "The broad"},
	{" road", " garden", " river", " bridge", " market", " field", " tower", " path"},
	{" lies near", " faces", " stands behind", " runs past", " sits beside", " waits below", " ends at", " leads to"},
	{" the hill.", " the lake.", " the wood.", " the town.", " the coast.", " the farm.", " the valley.", " the wall."},
}

// filler returns a sentence with no name and no number in it.
func filler(rng *rand.Rand) string {
	sentence := ""
	for _, words := range fillerWords {
		sentence += words[rng.IntN(len(words))]
	}
	return sentence
}
