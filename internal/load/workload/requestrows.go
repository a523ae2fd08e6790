package workload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/input"
	"gainsay/internal/base/secret"
	"gainsay/internal/base/wording"
)

var (
	// wrapperKeys may hold a request: in a batch file, and in the logs of gateways.
	wrapperKeys = []string{"body", "request", "request_body", "proxy_server_request", "payload", "params"}
	// requestKeys are fields of OpenAI's API and of the engines' extensions that change a server's work. A row with one is
	// a whole request.
	requestKeys = slices.Concat(grammarKeys, strings.Fields(`tools tool_choice parallel_tool_calls functions function_call response_format
		max_completion_tokens temperature top_p top_k min_p n stop stop_token_ids presence_penalty frequency_penalty repetition_penalty repeat_penalty
		logit_bias logprobs top_logprobs reasoning_effort chat_template_kwargs continue_final_message add_generation_prompt truncate_prompt_tokens
		ignore_eos min_tokens cache_salt cache_prompt prediction extra_body`))
	// sharedKeys are fields of a request that data sets have too.
	sharedKeys = strings.Fields(`model messages prompt max_tokens stream stream_options seed user metadata store suffix echo id custom_id`)
	// lengthKeys give a reply's length in the files of other benchmarks.
	lengthKeys = []string{"output_tokens", "output tokens", "output_length"}
	// recordKeys describe a request in a log or a data set, and are no part of it.
	recordKeys = strings.Fields(`id custom_id request_id url method timestamp created created_at response output completion answer choices usage label`)
)

// leftOut counts the rows for each thing that is in the file and is not sent.
type leftOut map[string]int

const lastTurns = "the assistant's closing turns, which are the recorded reply"

// add keeps the notes few, whatever names a file makes up.
func (l leftOut) add(what string) {
	const most = 8
	if l[what] > 0 || len(l) < most {
		l[what]++
	}
}

func (l leftOut) notes() (notes []string) {
	for _, what := range slices.Sorted(maps.Keys(l)) {
		notes = append(notes, fmt.Sprintf("not sent from %s: %s", wording.Count(l[what], "row"), what))
	}
	return notes
}

// parseRequest reads a row that is a whole request. It reports false for a plain prompt, as a data set has.
func parseRequest(row input.Row, api string, left leftOut) (p prompt, whole bool, err error) {
	body, route := unwrap(row)
	wrapped := body != nil
	if !wrapped {
		if !mayBeRequest(row) {
			return p, false, nil
		}
		if body = bare(row); !isRequest(body) {
			for _, key := range requestKeys {
				if body.has(key) {
					left.add(key + `, since only "messages" or a "prompt" makes a request`)
				}
			}
			return p, false, nil
		}
		if !strings.Contains(route, "/v1/") && !strings.HasSuffix(route, "completions") {
			route = "" // It is where a data set found its text.
		}
	}
	_, id := field(row, "custom_id", "id", "request_id")
	p = prompt{Body: body, ID: fmt.Sprintf("%.80s", id)}
	// OpenAI's clients put the members of extra_body beside the other fields.
	if extra := object(body["extra_body"]); extra != nil {
		maps.Copy(body, extra)
		delete(body, "extra_body")
	}
	if !wrapped {
		// A column named prompt says nothing of an API, so it goes where a plain prompt would.
		asChat := row.JSON == nil && route == "" && api != events.APICompletions
		if err := fromDataSet(row, body, asChat, left); err != nil {
			return p, true, err
		}
	}
	for _, key := range []string{"model", "stream", "stream_options"} {
		delete(body, key)
	}
	for key, value := range body {
		body[key] = encode(value) // The same request is stored alike, however it was indented.
	}
	if p.API, err = apiOf(route, body); err != nil {
		return p, true, err
	}
	return p, true, cmp.Or(checkRequest(body), dropCredentials(body, left))
}

// unwrap returns the request inside a row, or nil, and the URL that it was for. A log may hold it as an object or as a
// string of JSON.
func unwrap(row input.Row) (body Body, route string) {
	_, route = field(row, "url", "endpoint", "path")
	_, messages := field(row, "messages")
	if _, text := field(row, promptFields...); text != "" && messages == "" {
		return nil, route // A data set may have a body of text beside its prompt.
	}
	for _, key := range wrapperKeys {
		body := object([]byte(row.Fields[key]))
		if inner := object(body["body"]); inner != nil {
			body, route = inner, cmp.Or(route, body.text("url"))
		}
		if body.has("messages", "prompt", "input") || body != nil && key == "body" && route != "" {
			return body, route
		}
	}
	// LiteLLM logs the messages and the other fields apart.
	if body := object([]byte(row.Fields["model_parameters"])); body != nil && json.Valid([]byte(messages)) {
		body["messages"] = []byte(messages)
		return body, route
	}
	return nil, route
}

// mayBeRequest spares the rows of most data sets from being parsed twice.
func mayBeRequest(row input.Row) bool {
	_, found := field(row, "model", "messages")
	_, setting := field(row, requestKeys...)
	return found != "" || setting != ""
}

// bare returns a row as a request. A cell of a table is JSON if it reads as that, unless it is the prompt.
func bare(row input.Row) Body {
	body := object(row.JSON)
	if body == nil {
		body = Body{}
		for name, cell := range row.Fields {
			cell = strings.TrimSpace(cell)
			if lower := strings.ToLower(cell); (lower == "true" || lower == "false") && name != "system" && name != "stop" {
				cell = lower // Spreadsheets write TRUE, and data frames True.
			}
			if name != "prompt" && json.Valid([]byte(cell)) {
				body[name] = []byte(cell)
			} else if cell != "" {
				body[name] = encode(row.Fields[name])
			}
		}
	}
	for _, key := range slices.Collect(maps.Keys(body)) {
		if lower := strings.ToLower(strings.TrimSpace(key)); lower != key && isKnown(lower) {
			body[lower] = body[key]
			delete(body, key)
		}
	}
	// Data sets keep lists and objects as strings of JSON, and a chat under "prompt".
	for _, key := range []string{"messages", "tools", "functions", "response_format"} {
		if text := []byte(body.text(key)); json.Valid(text) {
			body[key] = text
		}
	}
	if objects(body["prompt"]) != nil && !body.has("messages") {
		body["messages"] = body["prompt"]
		delete(body, "prompt")
	}
	return body
}

func isKnown(key string) bool {
	return slices.Contains(sharedKeys, key) || slices.Contains(requestKeys, key)
}

// isRequest reports whether a bare row holds more than a plain prompt can carry, or is in every key a request for a model.
func isRequest(body Body) bool {
	if !body.has("messages", "prompt") {
		return body.has("model") && body.has("input")
	}
	onlyShared := !slices.ContainsFunc(slices.Collect(maps.Keys(body)), func(key string) bool { return !isKnown(key) })
	turns := objects(body["messages"])
	shareGPT := len(turns) > 0 && turns[0].has("from")
	return body.has(requestKeys...) || body.has("model") && onlyShared && !shareGPT || slices.ContainsFunc(turns, func(turn Body) bool {
		role := turn.text("role")
		_, isText := turnText(turn["content"])
		return role == "tool" || role == "function" || turn.has("tool_calls", "function_call", "name") || !isText
	})
}

// fromDataSet reads what a bare row may have beside a request's fields, in the way that a plain prompt is read.
func fromDataSet(row input.Row, body Body, asChat bool, left leftOut) error {
	if name, text := field(row, lengthKeys...); text != "" {
		n, err := tokenCount(name, text, 1)
		if err != nil {
			return err
		}
		body.SetLimit(n)
	}
	if body.has("messages") {
		delete(body, "prompt")
	} else if system := body.text("system"); body.has("prompt") && (asChat || system != "" || body.has("tools", "functions")) {
		chat := []Message{{"system", system}, {"user", body.text("prompt")}}
		body["messages"] = encode(slices.DeleteFunc(chat, func(m Message) bool { return m.Content == "" }))
		delete(body, "system")
		delete(body, "prompt")
	}
	maps.DeleteFunc(body, func(key string, _ json.RawMessage) bool {
		if slices.Contains(lengthKeys, key) || slices.Contains(recordKeys, key) {
			return true
		}
		// An unknown key may be an engine's own, but an unknown column is a remark.
		remark := row.JSON == nil && !isKnown(key)
		if remark {
			left.add(fmt.Sprintf("the column %.40q", key))
		}
		return remark
	})
	// In a request for a model, an assistant's last turn is the start of the reply. In a training set it is the whole reply.
	if !body.has("model", "continue_final_message") && string(body["add_generation_prompt"]) != "false" {
		turns := elements(body["messages"])
		end := len(turns)
		for end > 0 && object(turns[end-1]).text("role") == "assistant" {
			end--
		}
		if end < len(turns) {
			body["messages"] = encode(turns[:end])
			left.add(lastTurns)
		}
	}
	return nil
}

const routeHint = "Keep only the rows for /v1/chat/completions and /v1/completions."

// apiOf tells a request's API from its URL or, without one, from its keys.
func apiOf(route string, body Body) (string, error) {
	route, _, _ = strings.Cut(route, "?")
	route = strings.TrimRight(route, "/ ")
	api, key := events.APIChat, "messages"
	switch {
	case strings.HasSuffix(route, "chat/completions"):
	case strings.HasSuffix(route, "completions"), route == "" && !body.has("messages") && body.has("prompt"):
		api, key = events.APICompletions, "prompt"
	case route != "":
		if parsed, err := url.Parse(route); err == nil {
			route = parsed.Path
		}
		return "", badinput.Errorf(routeHint, "the request is for %.60q, and only chat and completions can be measured", route)
	case body.has("input"):
		return "", badinput.Errorf(routeHint, `the request has "input", as for embeddings or responses, and only chat and completions can be measured`)
	}
	if !body.has(key) {
		return "", errors.Newf("a request for %s needs %q", api, key)
	}
	return api, nil
}

// checkRequest refuses what is no request, and what cannot be timed. The rest is for the server to judge.
func checkRequest(body Body) error {
	if body.has("messages") {
		turns := objects(body["messages"])
		if len(turns) == 0 {
			return errors.Newf("messages must be a JSON list of turns, not %.40q", body["messages"])
		}
		if i := slices.IndexFunc(turns, func(turn Body) bool { return turn.text("role") == "" }); i >= 0 {
			return errors.Newf("messages[%d] has no role", i)
		}
		if body.has("system") {
			return badinput.Errorf(`Make it the first message, with the role "system".`, `the request has "system" beside its messages, which an OpenAI-compatible server would ignore`)
		}
	} else {
		delete(body, "messages")
		if list := elements(body["prompt"]); len(list) == 1 {
			body["prompt"] = list[0]
		}
		if body.text("prompt") == "" {
			return badinput.Errorf("Give each prompt as text, in a row of its own.", "prompt must be one string, not several prompts or token ids")
		}
	}
	if err := readNumbers(body); err != nil {
		return err
	}
	if body.has("echo", "use_beam_search") || body.count("best_of") > body.Replies() {
		return badinput.Errorf("Leave such requests out.", "with echo, best_of or use_beam_search, the stream does not show the tokens as they are made, so they cannot be timed")
	}
	return nil
}

// readNumbers checks the numbers of a request, and writes as numbers those that an export has made text.
func readNumbers(body Body) error {
	for _, key := range []string{"max_completion_tokens", "max_tokens", "n"} {
		// Some servers take -1 for no limit.
		if text := plain(body[key]); text != "" && text != "-1" {
			n, err := tokenCount(key, text, 1)
			if err != nil {
				return err
			}
			body[key] = strconv.AppendInt(nil, int64(n), 10)
		}
	}
	for _, key := range []string{"temperature", "top_p", "top_k", "min_p", "presence_penalty", "frequency_penalty", "repetition_penalty"} {
		if text := plain(body[key]); text != "" {
			// Only top_k can run into the thousands, so in the others a comma is a decimal one.
			var x float64
			if json.Unmarshal([]byte(strings.Replace(text, ",", ".", 1)), &x) != nil || key == "top_k" && strings.Contains(text, ",") {
				return errors.Newf("%s must be a plain number, not %.40q", key, text)
			}
			body[key] = encode(x) // A data frame's 40.0 is no integer to a strict server.
		}
	}
	return nil
}

// dropCredentials removes the fields in which a client or a gateway logs how it signed in, which are no part of the work.
// A credential inside a prompt is found when a session is about to store it.
func dropCredentials(body Body, left leftOut) error {
	for key, value := range body {
		if slices.Contains(promptKeys, key) || slices.Contains(requestKeys, key) || slices.Contains(limitKeys, key) {
			continue
		}
		if member := string(encode(Body{key: value})); strings.HasSuffix(key, "headers") || secret.Scrub(member, nil) != member {
			delete(body, key)
			left.add(fmt.Sprintf("%.40q, which may hold a credential", secret.Scrub(key, nil)))
		}
	}
	for i, turn := range objects(body["messages"]) {
		for _, part := range objects(turn["content"]) {
			kind := part.text("type")
			link := cmp.Or(object(part[kind]).text("url"), part.text(kind))
			if strings.HasSuffix(kind, "_url") && !strings.HasPrefix(link, "data:") && secret.Scrub(link, nil) != link {
				return badinput.Errorf("Put the file itself in the request, as a data: URL.", "a URL in messages[%d] holds a credential, which would be stored for good", i)
			}
		}
	}
	return nil
}
