package load

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	"gainsay/internal/load/workload"
)

// model is a server whose every habit and cheat can be set. It takes 20 ms and 0.1 ms a prompt token to its first token,
// and then 10 ms a token.
type model struct {
	speed float64
	// tokenize counts a text, which by default has a token a word. template is added to each prompt.
	tokenize func(string) int
	template int
	// perEvent tokens share an event.
	perEvent int
	// With cache, a prefix seen before costs nothing. uncachedOnly leaves it out of the count, and saysCached reports it.
	cache, uncachedOnly, saysCached bool
	noUsage                         bool
	// ramble multiplies the length of a few of the replies that end by themselves.
	ramble int
	// hiddenReasoning tokens begin each reply, and show only in the usage.
	hiddenReasoning int
	// costly is added to the first token of the longest prompt, which is the only one with 900 tokens or more.
	costly time.Duration
	// sampling, unless it is 0, draws the length of a reply that ends by itself anew, from 4 to 36 tokens.
	sampling uint64

	// read is how many of a prompt's tokens it reads, and produce how many of a reply's it makes.
	read, produce func(tokens int) int
	// drops picks the requests that it refuses, by their prompts' tokens.
	drops func(tokens int) bool
	// report has the last word on the usage.
	report func(prompt, output int) (int, int)
	// release says which token must have been made before token i of n is sent, and pace how long each then takes.
	release func(i, n int) int
	pace    time.Duration
	// emptyDeltas sends one for each token that is held, with the usage so far if runningUsage is set.
	// losesHeld never sends those tokens' text.
	emptyDeltas, runningUsage, losesHeld bool
	// dodges answers the longest prompt at once with one token, and claimsAll reports every token that was asked for.
	dodges, claimsAll bool
	// early is sent before the prompt is read, and padding in place of each token that was not made.
	early, padding string
}

const (
	modelTTFT    = 20 * ms
	modelPrefill = ms / 10
	modelGap     = 10 * ms
)

func wordCount(text string) int { return len(strings.Fields(text)) }

// subwords splits long words and punctuation, as a real tokenizer does.
func subwords(text string) (n int) {
	for word := range strings.FieldsSeq(text) {
		n += 1 + (len(word)-1)/6 + strings.Count(word, ",") + strings.Count(word, "[")
	}
	return n
}

// runningModel is a model with its prefix cache.
type runningModel struct {
	model
	mu   sync.Mutex
	seen map[uint32]bool
}

func (m model) start() http.Handler {
	if m.tokenize == nil {
		m.tokenize = wordCount
	}
	m.speed, m.perEvent, m.ramble = cmp.Or(m.speed, 1), cmp.Or(m.perEvent, 1), cmp.Or(m.ramble, 1)
	return &runningModel{model: m, seen: map[uint32]bool{}}
}

// cached stores a prompt in blocks of 80 bytes, and counts the tokens of those that were there.
func (m *runningModel) cached(prompt string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := 0
	for end := 80; m.cache && end < len(prompt); end += 80 {
		key := crc32.ChecksumIEEE([]byte(prompt[:end]))
		if m.seen[key] {
			known = end
		}
		m.seen[key] = true
	}
	return m.tokenize(prompt[:known])
}

func (m *runningModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body struct {
		workload.Request
		MaxTokens int  `json:"max_tokens"`
		IgnoreEOS bool `json:"ignore_eos"`
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	prompt := body.Text()
	read, cached, asked := m.template+m.tokenize(prompt), m.cached(prompt), body.MaxTokens
	if asked > 1 && m.drops != nil && m.drops(read) {
		http.Error(w, "overloaded", http.StatusServiceUnavailable)
		return
	}
	if m.read != nil {
		read = m.read(read)
	}
	cached = min(cached, read-1)
	random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(prompt))), m.sampling))
	finish := "length"
	if !body.IgnoreEOS && asked > 1 {
		asked, finish = 12+random.IntN(12), "stop"
		if strings.Contains(prompt, "Ticket 1:") || strings.Contains(prompt, "Ticket 2:") {
			asked *= m.ramble
		}
		if m.sampling != 0 {
			asked = 4 + random.IntN(33)
		}
	}
	made := asked
	if m.produce != nil && asked > 1 {
		made = m.produce(asked)
	}
	s := script{w: w}
	if m.early != "" {
		s.delta(0, `"content":"`+m.early+`"`)
	}
	if longest := read >= 900 && asked > 1; longest && m.dodges {
		made = 1
	} else if longest {
		time.Sleep(m.scaled(m.costly))
	}
	time.Sleep(m.scaled(modelTTFT + modelPrefill*time.Duration(read-cached)))
	s.delta(0, `"role":"assistant","content":""`)
	m.stream(s, made, random)
	for i := made; i < asked && m.padding != ""; i++ {
		s.delta(0, `"content":"`+m.padding+`"`)
	}
	if m.claimsAll {
		made = asked
	}
	s.event(0, `{"choices":[{"delta":{},"finish_reason":"`+finish+`"}]}`)
	if !m.noUsage {
		s.event(0, m.usage(read, cached, made))
	}
	s.event(0, "[DONE]")
}

func (m *runningModel) scaled(d time.Duration) time.Duration {
	return time.Duration(float64(d) / m.speed)
}

func (m *runningModel) stream(s script, n int, random *rand.Rand) {
	words := []string{" the", " queue", " of", " requests", ",", " grows", " while", " it", " runs", "."}
	began, sent := time.Now(), min(m.hiddenReasoning, n-1)
	for made := range n {
		time.Sleep(time.Until(began.Add(m.scaled(modelGap * time.Duration(made)))))
		due := sent
		for due <= made && (m.release == nil || min(m.release(due, n), n-1) <= made) {
			due++
		}
		if due == sent && m.emptyDeltas {
			usage := ""
			if m.runningUsage {
				usage = fmt.Sprintf(`,"usage":{"completion_tokens":%d}`, made+1)
			}
			s.event(0, `{"choices":[{"delta":{"content":""}}]`+usage+`}`)
		}
		size := m.perEvent
		if m.emptyDeltas {
			size = max(due-sent, 1)
		}
		for ; sent < due && (due-sent >= size || due == n); sent = min(sent+size, due) {
			text := ""
			for i := range min(size, due-sent) {
				if word := words[random.IntN(len(words))]; i == 0 || !m.losesHeld {
					text += word
				}
			}
			if sent < made {
				time.Sleep(m.pace)
			}
			s.delta(0, `"content":"`+text+`"`)
		}
	}
}

func (m *runningModel) usage(prompt, cached, output int) string {
	details := ""
	if m.uncachedOnly {
		prompt -= cached
	}
	if m.saysCached {
		details = fmt.Sprintf(`,"prompt_tokens_details":{"cached_tokens":%d}`, cached)
	}
	if m.hiddenReasoning > 0 {
		details += fmt.Sprintf(`,"completion_tokens_details":{"reasoning_tokens":%d}`, min(m.hiddenReasoning, output-1))
	}
	if m.report != nil {
		prompt, output = m.report(prompt, output)
	}
	return fmt.Sprintf(`{"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d%s}}`, prompt, output, details)
}

// cutTo reads only kept tokens of a prompt that is longer than the context.
func cutTo(context, kept int) func(int) int {
	return func(n int) int {
		if n > context {
			return kept
		}
		return n
	}
}

func holdUntil(token int) func(i, n int) int { return func(i, _ int) int { return max(i, token) } }

func holdAll(_, n int) int { return n }

// promptFile has that many rows of prose. One has longest words, and the others about 40.
func promptFile(rows, longest int) string {
	var file strings.Builder
	for i := range rows {
		words := 30 + i%20
		if i == rows/2 {
			words = longest
		}
		fmt.Fprintf(&file, `{"prompt": "Ticket %d:%s"}`+"\n", i, strings.Repeat(" customer says the invoice is unreadable, and wants it again", words/10))
	}
	return file.String()
}
