package secret_test

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"gainsay/internal/base/secret"
	"gainsay/internal/launch/engine"
)

// madeUp returns random letters and digits. Credentials are assembled from them, so that no scanner finds one in this file.
func madeUp(n int) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	random, text := rand.New(rand.NewPCG(uint64(n), 1)), []byte("x7")
	for len(text) < n {
		text = append(text, alphabet[random.IntN(len(alphabet))])
	}
	return string(text)
}

func TestCredentialsAreKnownByName(t *testing.T) {
	for name := range strings.FieldsSeq(`HF_TOKEN HUGGING_FACE_HUB_TOKEN --api-key --api_key --hf-token --token AWS_SECRET_ACCESS_KEY DB_PASSWORD
		VLLM_API_KEY apiKey HF_TOKEN_READ HF_TOKEN2 VLLM_ADMIN_PASS OPENAI_API_KEY_PROD PGPASSWORD AZURE_STORAGE_KEY X-Api-Key MYSQL_PWD
		SECRET_KEY_BASE --ssl-keyfile-password clientSecret SSHPASS GRAFANA_PASS REDISCLI_AUTH VLLM_PW Ocp-Apim-Subscription-Key`) {
		if !secret.IsCredential(name) {
			t.Errorf("%s is a credential", name)
		}
	}
	for name := range strings.FieldsSeq(`--max-tokens --tokenizer --eos-token --api-key-file --ssl-key-file HF_TOKEN_PATH TOKENIZERS_PARALLELISM
		--cache-key BYTES_PER_TOKEN - PWD OLDPWD SSH_AUTH_SOCK GIT_ASKPASS --speculative-token-map --dbo-decode-token-threshold pass_config
		--enable-forward-pass-metrics --allow-credentials HF_HUB_DISABLE_IMPLICIT_TOKEN stop_token_ids MAX_OUTPUT_TOKENS PGPASSFILE`) {
		if secret.IsCredential(name) {
			t.Errorf("%s is no credential", name)
		}
	}
}

// forms are texts in which % stands for a credential that has no shape of its own.
var forms = []string{
	"http://me:%@proxy:3128", "https://%@github.com/a/b", "https://%:x-oauth-basic@host", "redis://:%@host", "http://me@corp:a@b%@proxy",
	"http://me:a/%@proxy", "me:%@proxy:3128", "me:%@proxy", "https://host/api?code=%", "https://host/v1?key=%", "https://host/m?a=1&access_token=%&b=2",
	"https://b.s3.amazonaws.com/m?X-Amz-Expires=60&X-Amz-Signature=%", "https://a.blob.core.windows.net/m?sv=2024&sig=%",
	"X-Api-Key: %", "api-key:%", "Authorization: Bearer %", "authorization=Basic %", "Proxy-Authorization: Token %", "Bearer %", "Cookie: id=%",
	`{"store": {"password": "%"}}`, `{'api_key': ['%']}`, `{'Authorization': 'Bearer %'}`, "ServerArgs(api_key='%', x=1)", `declare -x DB_PASS="%"`,
	"Server=h;Uid=a;Pwd=%", "DRIVER={x};PWD=%;UID=a", `{"pwd": "%"}`, "REDISCLI_AUTH=%", "VLLM_PW=%", "OTEL_EXPORTER_OTLP_HEADERS=a=b,x-honeycomb-team=%",
	"--header 'X-Vendor: %'", `{"headers": {"Accept": "*/*", "X-Vendor": "%"}}`,
	"MY_KEY=%", "AccountName=a;AccountKey=%;Suffix=b", "serve --api-key % --x", `['--api-key', '%']`, "curl -s -u me:% http://host", "password: %",
	"-----BEGIN " + "PRIVATE KEY-----\n%\n-----END " + "PRIVATE KEY-----",
}

func madeUpTokens() []string {
	return []string{
		"hf_" + madeUp(34), "sk-" + madeUp(48), "sk-" + "proj-Ab-" + madeUp(60), "sk-" + "ant-api03-" + madeUp(93) + "AA", "ghp_" + madeUp(36),
		"github_" + "pat_" + madeUp(22) + "_" + madeUp(59), "nvapi-" + madeUp(64),
		// Only the rules of Gitleaks know these.
		"AKIA" + "QWERTZ234567MNBV", "AIza" + madeUp(35), "xoxb-" + "1234509876-1234509876-" + madeUp(24), "npm_" + madeUp(36), "pplx-" + madeUp(48),
		"ey" + madeUp(20) + ".ey" + madeUp(30) + "." + madeUp(43),
	}
}

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return strings.ReplaceAll(string(quoted), "/", `\/`)
}

func TestACredentialIsFoundInEveryFormAndEncoding(t *testing.T) {
	texts := map[string]string{}
	for _, form := range forms {
		texts[strings.Replace(form, "%", madeUp(22), 1)] = madeUp(22)
	}
	for _, token := range madeUpTokens() {
		for _, form := range []string{"%", "(%),", "a\n%&b", "\x1b[32m%\x1b[0m"} {
			texts[strings.Replace(form, "%", token, 1)] = token[len(token)-12:]
		}
	}
	for text, credential := range texts {
		for _, encoded := range []string{text, url.PathEscape(text), inJSON(text), inJSON(inJSON(text))} {
			if !secret.IsLiteral("", encoded) {
				t.Errorf("%q is not a literal", encoded)
			}
			masked := secret.Scrub(encoded, nil)
			if strings.Contains(masked, credential) || json.Valid([]byte(encoded)) && !json.Valid([]byte(masked)) {
				t.Errorf("%q is masked as %q", encoded, masked)
			}
			values := map[string]string{}
			replaced := secret.Replace("", encoded, func(_, credential string) string {
				name := "V" + strings.Repeat("_", len(values))
				values[name] = credential
				return name
			})
			filled, _, _ := secret.Fill(replaced, func(name string) (string, bool) { return values[name], true })
			if secret.IsLiteral("", replaced) || strings.Contains(replaced, credential) || filled != encoded {
				t.Errorf("%q becomes %q, and then %q", encoded, replaced, filled)
			}
		}
	}
}

func TestACredentialIsLiteralAndAReferenceIsNot(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"HF_TOKEN", "abc"}:                                                   true,
		{"--api-key", "123456"}:                                               true,
		{"--api-key", "${secret:A},abc"}:                                      true,
		{"MISTRAL_KEY", madeUp(32)}:                                           true,
		{"AWS_SECRET_ACCESS_KEY", "/" + madeUp(39)}:                           true,
		{"--header", "Authorization: Bearer abc"}:                             true,
		{"--header", "X-Api-Key: abc"}:                                        true,
		{"--header", "Authorization=Bearer+abc"}:                              true,
		{"--url", "redis://:abc@host"}:                                        true,
		{"--url", "https://host/m?token=abc"}:                                 true,
		{"REDISCLI_AUTH", "hunter2x"}:                                         true,
		{"VLLM_PW", "hunter2x"}:                                               true,
		{"--dsn", "Server=h;Uid=a;Pwd=hunter2x"}:                              true,
		{"OTEL_EXPORTER_OTLP_HEADERS", "x-honeycomb-team=" + madeUp(22)}:      true,
		{"OTEL_EXPORTER_OTLP_HEADERS", "x-honeycomb-team=${secret:A}"}:        false,
		{"OTEL_EXPORTER_OTLP_HEADERS", "x-tenant-id=" + commit + ",env=prod"}: false,
		{"SGLANG_LOG_REQUEST_HEADERS", "x-b3-traceid,x-smg-routing-key"}:      false,
		{"PROXY_AUTH", "ntlm"}:                                                false,
		{"PWD", "/home/Me"}:                                                   false,
		{"OLDPWD", "/home/Me"}:                                                false,
		{"-u", "me:hunter2"}:                                                  true,
		{"-u", "1000:1000"}:                                                   false,
		{"--api-key", "${secret:A},${secret:B}"}:                              false,
		{"--header", "Authorization: Bearer ${secret:A}"}:                     false,
		{"--url", "redis://me:${secret:A}@host:1"}:                            false,
		{"--url", "https://host?key=${secret:A}&v=1"}:                         false,
		{"--tool-call-token", "<|tool|>"}:                                     false,
		{"--draft-token", "128"}:                                              false,
		{"--dataset-key", "question"}:                                         false,
		{"HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"}:                                false,
		{"TLS_PRIVATE_KEY", "/etc/tls/Server.key"}:                            false,
		{"--tokenizer-revision", commit}:                                      false,
	} {
		if secret.IsLiteral(pair[0], pair[1]) != want {
			t.Errorf("IsLiteral(%q) is not %t", pair, want)
		}
	}
}

func TestNoHarmlessSettingOfAnEngineIsACredential(t *testing.T) {
	names := strings.Fields(`TORCHINDUCTOR_POST_GRAD_PASS TORCH_COMPILE_CACHE_KEY_TAG TRITON_OPT_PASS --compilation-config.post_grad_pass -cc.pass_config.enable_noop
		VLLM_ENABLE_PREGRAD_PASSES VLLM_USE_FASTOKENS VLLM_MAX_TOKENS_PER_EXPERT_FP4_MOE VLLM_MULTI_STREAM_GEMM_TOKEN_THRESHOLD
		SGLANG_DIAG_BYPASS_HEALTH_GENERATE SGLANG_LOG_DECODE_GRAPH_KEY SGLANG_SIMULATE_ACC_TOKEN_MODE SGLANG_INIT_NEW_TOKEN_RATIO
		SGLANG_NEW_TOKEN_RATIO_DECAY_STEPS SGLANG_UNIBOOST_ALPHA_US_PER_TOKEN SGLANG_MINIMAX_VIT_TOKEN_BLOCK SGLANG_KV_CANARY_PERTURB_REQ_TO_TOKEN_PROB
		SGLANG_USAGE_HEADER_PREFIX NCCL_IB_PKEY NCCL_IB_PKEY_VALUE LLAMA_ARG_IMAGE_MAX_TOKENS LLAMA_ARG_SSL_KEY_FILE`)
	for _, e := range engine.All() {
		names = slices.Concat(names, e.Spelling.Names, slices.Collect(maps.Values(e.Spelling.Aliases)))
	}
	credentials := []string{"--api-key", "--admin-api-key", "--hf-token", "--ssl-keyfile-password"}
	for _, name := range names {
		for _, value := range []string{"fuse", "0x8001", "16777216", "sdpa-cudnn"} {
			text := name + "=" + value
			if want := slices.Contains(credentials, name); secret.IsLiteral(name, value) != want || (secret.Scrub(text, nil) != text) != want {
				t.Errorf("that %s is a credential should be %t", text, want)
			}
		}
	}
}

const commit = "0e9e39f249a16976918f6564b8830bc894c89659"

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	for _, text := range []string{
		"vllm serve sk-telecom/some-long-model-name-7b --max-tokens 5 --tokenizer hf-internal-testing/llama-tokenizer --revision " + commit,
		"TOKENIZERS_PARALLELISM=false HF_TOKEN_PATH=/run/token PWD=/home/me sk-learn-intent-classifier-v2-large hf_hub_download_timeout_seconds",
		"docker://vllm/vllm-openai:v1@sha256:" + commit + " sim:v1@sha256:1234 ssh://git@host:22/a hf://org/model@main http://host:8000/a@b me@example.com",
		`{"eos_token": "</s>", "cls_token": "[CLS]", "token": "Hello", "key": "value", "api_key": null, "pass_config": {"fuse": true}, "total_tokens": 5}`,
		`sh -c 'serve --api-key "$KEY" --hf-token ${TOKEN:-} --api-key-file k --password --verbose'`,
		"Decode batch. #running-req: 3, #token: 4096, token usage: 0.02, api_key=None, time to first token: 0.31s, 50% done",
		"print_info: EOS token = 151645 '<|im_end|>', LF token = 198, tokenizer.ggml.add_bos_token bool = false",
		"The secret: practice. The bearer instruments were sold, and the key: a password manager. C:\\new\\tokens",
		"secret-agent:7b-instruct my-secret:latest MODEL_KEY=llama-3.1-8b-instruct-fp8-dynamic S3_KEY=models/Llama3/model-00001-of-00002.safetensors",
		`cd a;PWD=/home/Me OLDPWD=/Users/Me PWD=$(pwd) declare -x PWD="/Users/Me" {"PWD": "C:\\Work"}`,
		"Write ${secret:NAME}, or ${secret:...}", "api_key=[secret] http://me:***@host",
	} {
		if masked := secret.Scrub(text, nil); masked != text || secret.IsLiteral("", text) {
			t.Errorf("%q is masked as %q, or is a literal", text, masked)
		}
	}
	const prose = "usage: serve [--api-key API_KEY]\nserver.api_key: the key is missing; --api-key holds none\nserver.env.VLLM_ADMIN_PASSWORD: VLLM_ADMIN_PASSWORD holds one"
	if masked := secret.Scrub(prose, nil); masked != prose {
		t.Errorf("got %q", masked)
	}
}

func TestAVariablesCredentialIsMaskedAloneEncodedOrCutShort(t *testing.T) {
	password, key := `p@ss /"wörd`+madeUp(5), madeUp(40)
	values := secret.ValuesIn([]string{"https_proxy=http://me:" + url.PathEscape(password) + "@proxy:1", "SERVICE_KEY_PROD=" + key, "DB_PASS=test", "REV=" + commit})
	for text, want := range map[string]string{
		password:                            "[secret]",
		inJSON(password):                    `"[secret]"`,
		url.QueryEscape(password):           "[secret]",
		key[:13] + "...":                    "[secret]...",
		key[:25] + "\n" + key[25:]:          "[secret]\n[secret]",
		"DB_PASS=test, a test of " + commit: "DB_PASS=[secret], a test of " + commit,
	} {
		if got := secret.Scrub(text, values); got != want {
			t.Errorf("%q is masked as %q, want %q", text, got, want)
		}
	}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		if got := secret.Scrub(base64.StdEncoding.EncodeToString([]byte(user+key)), values); len(got) > 20 {
			t.Errorf("in base64 after %q, it is masked as %q", user, got)
		}
	}
}

func TestAReplyKeepsWhatARightAnswerCouldHold(t *testing.T) {
	const code = `password = "s3cr3t"; url = "postgres://me:pw@db"; test(1)`
	got := secret.ScrubReply(code+" hunter2 hf_"+madeUp(34), []string{"test", "1", "postgres", "hunter2"})
	if want := code + " [secret] [secret]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryFieldIsSearched(t *testing.T) {
	type inner struct {
		Env  map[string][]string        `json:"env"`
		Body map[string]json.RawMessage `json:"body"`
	}
	token := "hf_" + madeUp(34)
	for want, in := range map[string]inner{
		"items[0].env[1]": {Env: map[string][]string{"a": {"fine", token}}},
		"items[0].body":   {Body: map[string]json.RawMessage{"a": json.RawMessage(`["` + token + `"]`)}},
	} {
		v := &struct {
			Items []*inner `json:"items"`
		}{[]*inner{&in}}
		if got, _ := secret.Locate(v, nil); got != want {
			t.Errorf("it is at %q, want %q", got, want)
		}
		secret.ScrubFields(v, nil)
		if text, err := json.Marshal(v); err != nil || !strings.Contains(string(text), `"[secret]"`) {
			t.Errorf("masked, it is %s (%v)", text, err)
		}
	}
}
