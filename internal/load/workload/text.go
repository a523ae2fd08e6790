package workload

import "strings"

// vocabulary holds 256 common words, each after a space. They all have four
// letters, so a prompt's length is as exact for a server that counts bytes as
// for one with a real tokenizer.
const vocabulary = "" +
	" able also area away back ball band bank base bell best bill bird blue boat body" +
	" book born both call came camp card care case cast cell city club code cold come" +
	" cool copy core cost dark data date dead deal deep does done door down draw drop" +
	" each east easy edge else even ever face fact fall fast feed feel felt file fill" +
	" film find fine fire fish five flat flow food foot form four free from full fund" +
	" game gate girl give goal gold good grow half hand hard have head heat held help" +
	" here high hold hole home host hour into iron item join jump just keep kind king" +
	" know land last late lead left less life lift like line link list live load lock" +
	" long look loop loss love made mail main make many mark mass mean mind miss mode" +
	" more most move much must name near need news next nine note once only open over" +
	" pack page paid pair park part pass past path pick plan play plus pool port post" +
	" pull push race rain rank rate read real rest rich ring rise risk road rock role" +
	" roll room root rule safe said same save seed seen self send sent ship shop shot" +
	" show side sign site size skin slow soft some song sort star step stop such sure" +
	" take talk task team tell term test text than that them then they this time tool" +
	" town tree true turn type unit user very view wait walk wall want wave week well"

// wordBytes is the size of a word with its space.
const wordBytes = 5

// minWords is how many words of a prompt are unique to it, however short it is meant to be. With fewer, prompts would
// repeat.
const minWords = 4

// text builds a prompt from the vocabulary, in one allocation.
type text struct{ b strings.Builder }

func newText(words int) *text {
	t := &text{}
	t.b.Grow(words * wordBytes)
	return t
}

func (t *text) words() int { return t.b.Len() / wordBytes }

// appendWords adds the word for each of the n lowest bytes of x, where n is at most 8.
func (t *text) appendWords(x uint64, n int) {
	var group [8 * wordBytes]byte
	for i := range 8 {
		at := int(byte(x>>(8*i))) * wordBytes
		copy(group[i*wordBytes:(i+1)*wordBytes], vocabulary[at:at+wordBytes])
	}
	t.b.Write(group[:n*wordBytes])
}

// random adds n pseudo-random words. The same key always gives the same sequence.
func (t *text) random(key uint64, n int) {
	for i := uint64(0); n > 0; i, n = i+1, n-8 {
		t.appendWords(mix(key, i), min(n, 8))
	}
}

// serial adds n words that encode index, so that prompts differ as early as possible: among any 256^k consecutive indexes,
// no two have the same first k words.
func (t *text) serial(salt uint64, index, n int) {
	// Adding, and multiplying by an odd number, permute every run of low bits.
	t.appendWords((uint64(index)+salt)*goldenStep+mix(salt, 3), n)
}

// String drops the first space, which some chat templates would trim and others count.
func (t *text) String() string { return strings.TrimPrefix(t.b.String(), " ") }

func (t *text) messages() []Message { return []Message{{Role: "user", Content: t.String()}} }

// mix derives a key from a key and a number, by SplitMix64's finaliser.
func mix(key, n uint64) uint64 {
	x := key + (n+1)*goldenStep
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
