package manifest_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
)

var (
	unitWord  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\S+`)
	specifier = regexp.MustCompile(`%.`)
	reference = regexp.MustCompile(`\$\$|\$\{\w*\}`)
)

// started follows systemd.syntax(7) and systemd.service(5) to the words and variables that an instance of a unit starts with.
// The secret K has the value "the key".
func started(unit, instance string) (words []string, env map[string]string) {
	read := func(key string) (values []string) {
		for _, line := range regexp.MustCompile(`(?m)^`+key+`=(.*)$`).FindAllStringSubmatch(unit, -1) {
			for _, word := range unitWord.FindAllString(line[1], -1) {
				if word[0] == '"' {
					word = testenv.Must(strconv.Unquote(word))
				}
				values = append(values, specifier.ReplaceAllStringFunc(word, func(s string) string { return map[string]string{"%%": "%", "%i": instance}[s] }))
			}
		}
		return values
	}
	env = map[string]string{"K": "the key"}
	for _, pair := range read("Environment") {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	for _, word := range read("ExecStart") {
		if len(word) > 1 && word[0] == '$' && word[1] != '$' && word[1] != '{' {
			words = append(words, strings.Fields(env[word[1:]])...)
			continue
		}
		words = append(words, reference.ReplaceAllStringFunc(word, func(s string) string {
			if s == "$$" {
				return "$"
			}
			return env[s[2:len(s)-1]]
		}))
	}
	if words[0] == "/usr/bin/env" {
		for words = words[1:]; strings.Contains(words[0], "="); words = words[1:] {
			name, value, _ := strings.Cut(words[0], "=")
			env[name] = value
		}
	}
	return words, env
}

func TestAnyTextReachesAServerUnderSystemdUnchanged(t *testing.T) {
	pieces := []string{"a", "%", "%i", "%%", ";", "#", " ", "'", `"`, `\`, "$", "$X", "${X}", "\n", "\t", "é", "\u2028", "60000", "60001", "${secret:K}"}
	word := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(r *rapid.T) {
		s := source(t, "s", "NVIDIA H100", "", "")
		words, value := rapid.SliceOfN(word, 0, 8).Draw(r, "words"), word.Draw(r, "value")
		s.Launch.Argv, s.Launch.Env, s.Replicas = append([]string{"s", "{port}"}, words...), map[string]string{"V": value}, rapid.IntRange(1, 2).Draw(r, "replicas")
		want := slices.Concat([]string{"/opt/bin/s", "8000"}, words, []string{value})
		for i := range want {
			want[i] = strings.ReplaceAll(want[i], "${secret:K}", "the key")
		}
		unit := testenv.Must(s.Systemd())
		if got, env := started(unit, "8000"); !slices.Equal(append(got, env["V"]), want) {
			r.Fatalf("got %q and %q, want %q, from:\n%s", got, env["V"], want, unit)
		}
	})
}

func TestEachInstanceHasItsOwnPortAndGPUs(t *testing.T) {
	for _, c := range []struct{ line, gpu, image, runArgs, runtime, want string }{
		{line: "vllm serve m -tp 2", gpu: "NVIDIA H100", want: "CUDA=4,5 ROCR= /opt/bin/vllm serve m -tp 2 --port 8002"},
		{line: "CUDA_VISIBLE_DEVICES=7,6,5,4,3,2 vllm serve m -tp 2", gpu: "NVIDIA H100", want: "CUDA=3,2 "},
		{line: "CUDA_VISIBLE_DEVICES=2,3 vllm serve m -tp 2", gpu: "NVIDIA H100", want: "CUDA=4,5 "},
		{line: "GPU_DEVICE_ORDINAL=7,6,5,4,3,2 vllm serve m -tp 2", gpu: "AMD Instinct", want: "CUDA= ROCR=3,2 "},
		{line: "HIP_VISIBLE_DEVICES=0,1 vllm serve m -tp 2", gpu: "AMD Instinct", want: "CUDA= ROCR=4,5 "},
		{line: "vllm serve m -tp 2", gpu: "NVIDIA H100", image: "vllm/vllm-openai", runArgs: "-d --name a -p 8000:8000 --gpus all", want: `--rm --name a-8002 -p 8002:8000 --gpus "device=4,5" vllm`},
		{line: "vllm serve m -tp 2", gpu: "NVIDIA H100", image: "vllm/vllm-openai", runArgs: "--network host", runtime: "podman", want: "host --device=nvidia.com/gpu=4 --device=nvidia.com/gpu=5 vllm"},
	} {
		s := sized(source(t, c.line, c.gpu, c.image, c.runArgs), 3, 2)
		if c.runtime != "" {
			s.Started.Runtime = c.runtime
		}
		words, env := started(testenv.Must(s.Systemd()), "8002")
		got := "CUDA=" + env["CUDA_VISIBLE_DEVICES"] + " ROCR=" + env["ROCR_VISIBLE_DEVICES"] + env["HIP_VISIBLE_DEVICES"] + env["GPU_DEVICE_ORDINAL"] + " " + strings.Join(words, " ")
		if !strings.Contains(got, c.want) || !strings.Contains(got, "8002") {
			t.Errorf("%s %s: got %s, want %s and the port 8002", c.line, c.runArgs, got, c.want)
		}
	}
}

func TestReplicasAreSpreadOverHostsLikeTheOneMeasured(t *testing.T) {
	for _, c := range []struct {
		gpu                           string
		needed, gpus, asked, services int
		want                          string
	}{
		{"NVIDIA H100", 1, 2, 0, 1, "'9000:9000'"},
		{"NVIDIA H100", 4, 2, 0, 4, "'9003:9003'"},
		{"NVIDIA H100", 5, 2, 0, 3, "on 2 hosts, with 3 on each"},
		{"NVIDIA H100", 5, 2, 2, 2, "takes 5 replicas with 2 GPUs each, 10 GPUs in all"},
		{"AMD Instinct", 2, 4, 0, 2, "ROCR_VISIBLE_DEVICES: '4,5,6,7'"},
		{"", 3, 0, 0, 1, "on 3 hosts, with 1 on each"},
	} {
		s := sized(source(t, "vllm serve m --port 9000", c.gpu, "", ""), c.needed, c.gpus)
		s.Image, s.Replicas = "mine", c.asked
		if got := testenv.Must(s.Compose()); strings.Count(got, "image: mine") != c.services || !strings.Contains(got, c.want) {
			t.Errorf("want %d services and %q in:\n%s", c.services, c.want, got)
		}
	}
	s := sized(source(t, "vllm serve m --port 65535", "NVIDIA H100", "", ""), 2, 1)
	if _, err := s.Compose(); !badinput.Is(err) {
		t.Errorf("past the last port: got %v, want bad input", err)
	}
}

func TestAUnitDoesNotStartWithoutItsSecrets(t *testing.T) {
	unit := testenv.Must(source(t, "vllm serve m --api-key ${secret:K}", "", "", "").Systemd())
	script := strings.ReplaceAll(regexp.MustCompile(`ExecStartPre=/bin/sh -c '(.*)'`).FindStringSubmatch(unit)[1], "$$", "$")
	for value, starts := range map[string]bool{"": false, "the key": true} {
		check := exec.Command("sh", "-c", script)
		check.Env = append(os.Environ(), "K="+value)
		testenv.Equal(t, "whether it starts with K="+value, check.Run() == nil, starts)
	}
}
