package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/plan"
)

// madeUpSecret returns the random part of a credential. Credentials are assembled here, so that no scanner finds one in this file.
func madeUpSecret() string { return "x7" + rand.Text() + strings.ToLower(rand.Text()[:8]) }

// wantNoLeak searches what the commands printed, and every file in the user's folder but those that the user wrote.
func (u *user) wantNoLeak(secrets, written []string, commands ...*process) {
	u.Helper()
	texts := map[string]string{}
	for _, p := range commands {
		texts["the output of "+p.Args[1]] += p.stdout.String() + p.stderr.String()
	}
	testenv.Check(u, filepath.WalkDir(u.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !slices.Contains(written, entry.Name()) {
			texts[path] = string(testenv.Must(os.ReadFile(path)))
		}
		return err
	}))
	for where, text := range texts {
		for i, secret := range secrets {
			if strings.Contains(text, secret) {
				u.Errorf("%s holds secret %d", where, i)
			}
		}
	}
}

func TestWhatAServerPrintsOfItsEnvironmentIsMaskedEverywhere(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	proxy, read, admin, unnamed, inFile := madeUpSecret(), madeUpSecret(), madeUpSecret(), madeUpSecret(), madeUpSecret()
	u.env = append(u.env, "https_proxy=http://me:"+proxy+"@127.0.0.1:1", "HF_TOKEN_READ=hf_"+read, "VLLM_ADMIN_PASS="+admin, "NOTE=ghp_"+unnamed,
		"TOKENIZERS_PARALLELISM=false", "VLLM_COMMIT=0e9e39f249a16976918f6564b8830bc894c89659")
	u.write("token", "sk-"+"proj-a-"+inFile)
	u.write("serve.sh", `#!/bin/sh
env; cat token; echo
echo "signing in with $VLLM_ADMIN_PASS, ${https_proxy#*me:} and $HF_TOKEN_READ" >&2
exec gainsay simulate --ttft 1ms --gap 1ms "$@"
`)
	u.write("plan.yaml", `server: {engine: openai, command: "./serve.sh --port {port}"}
workload: {input_tokens: 32, output_tokens: 8, concurrency: 2, requests: 4}
accuracy: off
variants: [{name: fails, command: [sh, -c, 'echo "$NOTE $VLLM_ADMIN_PASS"; exit 1', "{port}"]}]
`)
	var commands []*process
	for _, line := range []string{"check", "run plan.yaml", "events", "show --json", "recipe", "report -o report.html", "export --format bundle -o all.tar", "verify all.tar"} {
		commands = append(commands, u.run(0, strings.Fields(line)...))
	}
	u.wantNoLeak([]string{proxy, read, admin, unnamed, inFile}, []string{"token"}, commands...)
	u.wantText("the bundle", u.read("all.tar"), "https_proxy=http://me:[secret]@127.0.0.1:1", "signing in with [secret]", "TOKENIZERS_PARALLELISM=false")
	u.wantText("the recipe", commands[4].stdout.String(), "VLLM_ADMIN_PASS", "VLLM_COMMIT=0e9e39f249a16976918f6564b8830bc894c89659")
}

func TestACredentialInAPlanOrAFlagIsRefusedWithAWayToPassIt(t *testing.T) {
	t.Parallel()
	u, value, inherited := newUser(t), madeUpSecret(), madeUpSecret()
	u.env = append(u.env, "DB_PASS="+inherited)
	var commands []*process
	refused := func(hint string, args ...string) {
		t.Helper()
		commands = append(commands, u.run(2, args...))
		u.wantText(fmt.Sprint("refusal ", len(commands)), commands[len(commands)-1].stderr.String(), hint)
	}
	const server = "server:\n  command: gainsay simulate --port {port}"
	for _, rest := range []string{
		" --label sk-" + "proj-ab-%s", " --label github_" + "pat_11AB_%s", " --from https://%s@127.0.0.1/m", " --from http://127.0.0.1/m?key=%s",
		" --from 'http://127.0.0.1/m?X-Amz-Expires=60&X-Amz-Signature=%s'", " --header X-Api-Key:%s", " --header Authorization=Bearer%%20%s",
		"\n  env: {OPENAI_API_KEY_PROD: %s}", "\n  env: {PGPASSWORD: %s}", "\n  env: {AZURE_STORAGE_KEY: %s}", "\n  model: hf_%s",
		"\nworkload: {extra_body: {headers: {x-api-key: %s}}}", "\naccuracy: {task: recall, extra_body: {user: [hf_%s]}}",
		"\nsearch: {flags: {--label: [a, hf_%s]}}", "\n  env: {COPIED: " + inherited + "}%.0s",
	} {
		u.write("plan.yaml", server+fmt.Sprintf(rest, value))
		refused("${secret:NAME}", "run", "plan.yaml")
	}
	u.write("prompts.jsonl", `{"prompt": "Why does this fail?\nhf_`+value+`"}`)
	u.write("plan.yaml", server+"\nworkload: {kind: prompts, data: prompts.jsonl}")
	refused("placeholder", "run", "plan.yaml")
	for _, address := range []string{"http://%s@127.0.0.1:0", "http://127.0.0.1:0/?key=%s", "http://127.0.0.1:0/?h=Bearer%%20%s"} {
		refused("--api-key-env", "eval", "--task", "recall", "--url", fmt.Sprintf(address, value))
	}
	for _, flag := range []string{"--name", "--label", "--model"} {
		refused("${secret:NAME}", "eval", "--task", "recall", "--url", "http://127.0.0.1:0", flag, "hf_"+value)
	}
	refused("[secret]", "bench", "--url", "http://127.0.0.1:0", "--seed", "hf_"+value)
	u.wantNoStore()
	u.wantNoLeak([]string{value, inherited}, []string{"plan.yaml", "prompts.jsonl"}, commands...)
}

func TestAKeyInAURLGoesByReferenceAndIsNotStoredWhenTheServerRepeatsIt(t *testing.T) {
	t.Parallel()
	u, key := newUser(t), madeUpSecret()
	u.env = append(u.env, "GATEWAY="+key)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.URL.Query().Get("key") != key {
			http.Error(w, "no key", http.StatusUnauthorized)
		} else if len(body) > 0 {
			fmt.Fprintf(w, `{"choices": [{"message": {"content": "You came by %s"}, "finish_reason": "stop"}]}`, url.QueryEscape(r.URL.String()))
		} else {
			fmt.Fprint(w, `{"data": [{"id": "m"}]}`)
		}
	}))
	defer server.Close()
	u.write("questions.csv", "prompt,answer\nWho?,Me\n")
	p := u.run(0, "eval", "--task", "qa", "--data", "questions.csv", "--url", server.URL+"?key=${secret:GATEWAY}")
	all := u.run(0, "events")
	u.wantText("the events", all.stdout.String(), "You came by", "key%3D[secret]")
	u.wantNoLeak([]string{key}, nil, p, all)
}

func TestResumeRunsAnotherUsersSessionOnlyByName(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.simPlan("", "accuracy: off")
	s := storetest.OpenDir(t, u.path(".gainsay"))
	resolved := testenv.Must(plan.Load(t.Context(), u.path("plan.yaml"), plan.Options{Environ: os.Environ()}))
	started := &events.SessionStarted{Plan: resolved.Plan, Rules: events.RulesVersion, Owner: "someone else"}
	testenv.Must(s.Log().Append(t.Context(), events.Control("theirs"), nil, events.Draft{Data: started}))
	testenv.Check(t, s.Close())
	u.wantText("the refusal", u.run(2, "resume").stderr.String(), "someone else", "gainsay resume theirs")
	testenv.Equal(t, "what the server was asked", u.journalled(), 0)
	u.run(0, "resume", "theirs")
}
