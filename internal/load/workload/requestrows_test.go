package workload_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/secret"
	"gainsay/internal/load/workload"
)

const (
	hi    = `"messages":[{"role":"user","content":"Hi"}]`
	tools = `"tools":[{"type":"function","function":{"name":"f","parameters":{"z":1.50,"a":12345678901234567890}}}]`
)

func isolated(t *testing.T, w events.Workload, data string, isolation workload.Isolation) *workload.Source {
	t.Helper()
	source := open(t, w, write(t, data), nil)
	source.Isolate(func() workload.Isolation { return isolation })
	return source
}

// sent prints a whole request's API, its forced length and its fields by name.
func sent(job workload.Job) string {
	r := first(job)
	body, _ := json.Marshal(r.Body)
	return fmt.Sprintf("%s %d %s", r.API, r.OutputTokens, body)
}

func TestAWholeRequestIsSentAsWritten(t *testing.T) {
	const (
		calls = `"messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":null,"tool_calls":[{"id":"1"}]},{"role":"tool","tool_call_id":"1","content":"7"}]`
		image = `"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}]}]`
		start = `"messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":"Well"}]`
	)
	quoted := func(s string) string { return `"` + strings.ReplaceAll(s, `"`, `""`) + `"` }
	for data, want := range map[string]string{
		`{` + hi + `,"response_format":{"type":"json_object"},"temperature":0.2,"tool_choice":"auto",` + tools + `}`: `chat 0 {` + hi + `,"response_format":{"type":"json_object"},"temperature":0.2,"tool_choice":"auto",` + tools + `}`,
		`{` + calls + `}`: `chat 0 {` + calls + `}`,
		`{` + image + `}`: `chat 0 {` + image + `}`,
		`{"custom_id":"a","method":"POST","url":"/v1/chat/completions","body":{"model":"m",` + hi + `,"max_completion_tokens":7}}`: `chat 0 {"max_completion_tokens":7,` + hi + `}`,
		`{"url":"/v1/completions","body":{"prompt":["Hi"],"stream":false,"stream_options":null}}`:                                  `completions 0 {"prompt":"Hi"}`,
		`{"model":"m","prompt":"Hi","max_tokens":4096}`:                                                                            `completions 0 {"max_tokens":4096,"prompt":"Hi"}`,
		`{"model":"m",` + start + `}`:                                                                                  `chat 0 {` + start + `}`,
		`{"id":1,` + start + `,` + tools + `,"output_tokens":9}`:                                                       `chat 0 {"max_tokens":9,` + hi + `,` + tools + `}`,
		`{` + hi + `,"extra_body":{"top_k":3},"newField":true,"n":2,"stop":"5"}`:                                       `chat 0 {` + hi + `,"n":2,"newField":true,"stop":"5","top_k":3}`,
		`{"prompt":"Hi","system":"Be kind","top_p":1}`:                                                                 `chat 0 {"messages":[{"role":"system","content":"Be kind"},{"role":"user","content":"Hi"}],"top_p":1}`,
		`{"request":{"url":"https://a.test/openai/deployments/d/chat/completions?api-version=1","body":{` + hi + `}}}`: `chat 0 {` + hi + `}`,
		`{"call_type":"acompletion",` + hi + `,"model_parameters":{"temperature":1,` + tools + `}}`:                    `chat 0 {` + hi + `,"temperature":1,` + tools + `}`,
		"prompt;temperature;top_k;ignore_eos\nTrue;0,5;40.0;TRUE":                                                      `chat 0 {"ignore_eos":true,"messages":[{"role":"user","content":"True"}],"temperature":0.5,"top_k":40}`,
		"prompt,temperature,remarks\n7,0.5,checked":                                                                    `chat 0 {"messages":[{"role":"user","content":"7"}],"temperature":0.5}`,
		`{"Prompt":"Hi","Temperature":"0.5","max_tokens":"12"}`:                                                        `completions 0 {"max_tokens":12,"prompt":"Hi","temperature":0.5}`,
		"custom_id,Body\na," + quoted(`{`+hi+`}`):                                                                      `chat 0 {` + hi + `}`,
		"Messages;Temperature;Stop\n" + quoted(`[{"role":"user","content":"Hi"}]`) + ";0.5;END":                        `chat 0 {` + hi + `,"stop":"END","temperature":0.5}`,
	} {
		if got := sent(isolated(t, fromFile("prompts"), data, workload.MarkRepeats).Job(1, 0)); got != want {
			t.Errorf("%s\n got %s\nwant %s", data, got, want)
		}
	}
}

func TestARowOfADataSetStaysAPlainPrompt(t *testing.T) {
	for data, note := range map[string]string{
		`{` + hi + `,"max_tokens":8}`:                                           "",
		`{"prompt":"Hi","model":"vicuna","winner":"a","url":"https://a.test"}`:  "",
		`{"prompt":"Hi","body":"{\"input\": 1}","tools":[],"temperature":null}`: "",
		`{"conversations":[{"from":"human","value":"Hi"}],"tools":"[{}]"}`:      "not sent from 1 row: tools",
	} {
		source := isolated(t, fromFile("prompts"), data, workload.MarkRepeats)
		if notes := strings.Join(source.Notes, ""); unmarked(first(source.Job(1, 0))) != "[{user Hi}] 8" || !strings.HasPrefix(notes, note) || note == "" && notes != "" {
			t.Errorf("%s: sends %+v, with the notes %q", data, first(source.Job(1, 0)), notes)
		}
	}
}

func TestOnlyThePlanItselfChangesTheLengthOfAWholeRequestsReply(t *testing.T) {
	forced, capped := &events.Imposed{OutputTokens: true}, &events.Imposed{MaxOutputTokens: true}
	for _, c := range []struct {
		imposed             *events.Imposed
		extra, fields, want string
	}{
		{forced, `{}`, `"top_p":1`, `8 {"max_tokens":8,"top_p":1}`},
		{forced, `{}`, `"max_completion_tokens":7`, `7 {"max_completion_tokens":7}`},
		{forced, `{}`, `"stop":"x"`, `0 {"stop":"x"}`},
		{forced, `{}`, `"guided_regex":"x"`, `0 {"guided_regex":"x"}`},
		{forced, `{}`, tools, `0 {` + tools + `}`},
		{forced, `{}`, `"response_format":{"type":"text"}`, `8 {"max_tokens":8,"response_format":{"type":"text"}}`},
		{capped, `{}`, `"max_completion_tokens":70`, `0 {"max_completion_tokens":20}`},
		{capped, `{}`, `"max_completion_tokens":7`, `0 {"max_completion_tokens":7}`},
		{nil, `{"max_tokens":5,"top_p":null,"seed":2}`, `"max_completion_tokens":7,"top_p":1,"seed":1`, `0 {"max_tokens":5,"seed":2}`},
		{nil, `{"max_tokens":null}`, `"model":"m","max_tokens":7`, `0 {"max_completion_tokens":7}`},
	} {
		w := fromFile("prompts")
		w.Imposed, w.MaxOutputTokens = c.imposed, 20
		_ = json.Unmarshal([]byte(c.extra), &w.ExtraBody)
		got := sent(isolated(t, w, `{`+hi+`,`+c.fields+`}`, workload.MarkRepeats).Job(1, 0))
		if got = strings.NewReplacer("chat ", "", hi+",", "", ","+hi, "").Replace(got); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestNoWholeRequestIsSentTwiceAlike(t *testing.T) {
	data := `{` + hi + `,` + tools + "}\n" + `{"model":"m","prompt":"Hi","cache_salt":"mine"}` + "\n" +
		`{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:,a"}}]}],` + strings.Replace(tools, `"f"`, `"g"`, 1) + `}`
	for _, isolation := range []workload.Isolation{workload.MarkAll, workload.MarkRepeats, workload.Salt} {
		source, seen := isolated(t, fromFile("prompts"), data, isolation), map[string]bool{}
		for i := range 9 {
			for _, job := range []workload.Job{source.Warmup(1, i), source.Job(1, i)} {
				body := first(job).Body
				opening := string(body["cache_salt"]) + string(body["tools"]) + string(body["prompt"])
				marked := strings.Contains(sent(job), `]\n`)
				if seen[opening] || isolation == workload.Salt && marked || isolation == workload.MarkAll && !marked {
					t.Errorf("isolation %d sends %s", isolation, sent(job))
				}
				if seen[opening] = true; body["tools"] != nil && !strings.Contains(sent(job), `"parameters":{"z":1.50,"a":12345678901234567890}`) {
					t.Errorf("the tools have changed: %s", sent(job))
				}
			}
		}
	}
}

func TestARequestThatCannotBeMeasuredIsRefusedByName(t *testing.T) {
	for data, want := range map[string]string{
		`{"url":"/v1/embeddings","body":{"input":"a"}}`:          `is for "/v1/embeddings"`,
		`{"url":"/v1/responses","body":{"input":"a"}}`:           `is for "/v1/responses"`,
		`{"url":"/v1/images/generations","body":{"prompt":"a"}}`: `is for "/v1/images/generations"`,
		`{"prompt":"a","top_k":"1,000"}`:                         "top_k must be a plain number",
		`{"prompt":"a","temperature":"0,5,1"}`:                   "temperature must be a plain number",
		`{"model":"m","input":"a"}`:                              `has "input"`,
		`{"url":"/v1/completions","body":{` + hi + `}}`:          `needs "prompt"`,
		`{"model":"m","prompt":[1,2]}`:                           "not several prompts or token ids",
		`{"model":"m","prompt":"a","echo":true}`:                 "cannot be timed",
		`{"body":{"messages":[{"content":"a"}]}}`:                "messages[0] has no role",
		`{"body":{"messages":"a"}}`:                              "must be a JSON list",
		`{"params":{"system":"a",` + hi + `}}`:                   `"system" beside its messages`,
		`{` + hi + `,"max_completion_tokens":0}`:                 "max_completion_tokens must be a whole number",
		`{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"https://me:Tr0ub4dor3x@a.test/b.png"}}]}]}`: "holds a credential",
	} {
		w := fromFile("prompts")
		_, err := workload.Prepare(&w, write(t, data))
		if !badinput.Is(err) || !strings.Contains(err.Error(), "data:1: ") || !strings.Contains(err.Error(), want) || len(errors.GetAllHints(err)) != 1 {
			t.Errorf("%s: got %v", data, err)
		}
	}
}

func TestHowAClientSignedInIsNeverStored(t *testing.T) {
	const key = "Tr0ub4dor3xQ9z"
	for _, data := range []string{
		`{"headers":{"Authorization":"Bearer ` + key + `"},"body":{` + hi + `}}`,
		`{` + hi + `,"top_p":1,"api_key":"` + key + `"}`,
		`{"body":{` + hi + `,"extra_headers":{"X-Tenant":"` + key + `"}}}`,
		`{"body":{` + hi + `,"metadata":{"user_api_key":"` + key + `"}}}`,
		`{"body":{` + hi + `,"extra_body":{"api_key":"` + key + `"}}}`,
	} {
		w := fromFile("prompts")
		if blob, err := workload.Prepare(&w, write(t, data)); err != nil || strings.Contains(string(blob), key) {
			t.Errorf("%s is stored as %s: %v", data, blob, err)
		}
	}
	const settings = `"allowed_token_ids":[1],"include_stop_str_in_output":true,` + hi + `,"prompt_cache_key":"tenant-4711","skip_special_tokens":false,"user":"u-17"`
	if got := sent(isolated(t, fromFile("prompts"), `{"body":{`+settings+`}}`, workload.MarkRepeats).Job(1, 0)); got != `chat 0 {`+settings+`}` {
		t.Errorf("got %s", got)
	}
}

func TestAnImageIsNotTakenForACredential(t *testing.T) {
	image := make([]byte, 30_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(image)
	// As base64, this part of the image reads like a key of AWS.
	key, _ := base64.StdEncoding.DecodeString("//AK" + "IAZ7Q3W5E2R6T4YUBN//")
	copy(image[3000:], key)
	w := fromFile("prompts")
	blob, err := workload.Prepare(&w, write(t, `{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,`+base64.StdEncoding.EncodeToString(image)+`"}}]}]}`))
	if tokens := secret.TokensIn(string(blob), nil); err != nil || len(tokens) > 0 {
		t.Errorf("found %.60q: %v", tokens, err)
	}
}

func TestAPlanIsToldWhatIsNotSent(t *testing.T) {
	w := fromFile("prompts")
	blob, _ := workload.Prepare(&w, write(t, `{"conversations": []}`+"\n"+`{`+hi+`,"top_p":1,"api_key":"Tr0ub4dor3xQ9z"}`))
	notes := workload.Notes(blob)
	for i, want := range []string{"1 of 2 conversations", `not sent from 1 row: "api_key"`} {
		if len(notes) != 2 || !strings.Contains(notes[i], want) {
			t.Fatalf("the notes are %q", notes)
		}
	}
}
