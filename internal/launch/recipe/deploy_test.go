package recipe_test

import (
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/container"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
)

// serverOf takes a line as a user would type it, with its variables or its `docker run`.
func serverOf(line string) events.Server {
	c := testenv.Must(argv.SplitCommand(line, nil))
	l := events.Launch{Argv: c.Words, Env: c.Env}
	if container.IsRun(c.Words) {
		run := testenv.Must(container.ParseRun(c.Words))
		l = events.Launch{Argv: run.Command, Env: run.Env, Container: new(run.Container())}
	}
	l.Engine = engine.Guess(l.Argv).Name
	return events.Server{Baseline: l, Syntax: engine.Syntax()}
}

func deployed(t *testing.T, server events.Server, v events.Variant, to recipe.Address) string {
	t.Helper()
	l, _ := apply(t, server, server.Baseline, v)
	words, env, err := testenv.Must(recipe.Deploy(server, l, to)).Command(server, container.Placement{})
	testenv.Check(t, err)
	return recipe.Shell(words, env, nil)
}

func TestARecipeListensWhereTheUsersLineDid(t *testing.T) {
	add := func(words string) events.Variant { return events.Variant{ExtraArgs: split(t, words)} }
	sglang := events.Variant{Command: []string{"sglang", "serve", "m"}, Engine: new(engine.SGLang)}
	const run, image = "docker run --rm ", " vllm/vllm-openai m"
	for _, c := range []struct {
		line string
		v    events.Variant
		to   recipe.Address
		// want is the line itself when it is empty.
		want string
	}{
		{line: "vllm serve m --host 0.0.0.0 --port=8000 --seed 1"},
		{line: "vllm serve m"},
		{line: "ollama serve"},
		{line: "OLLAMA_HOST=0.0.0.0 ollama serve"},
		{line: "LLAMA_ARG_PORT=81 llama-server"},
		{line: "srv --host :: --port 81"},
		{line: "vllm serve m --port {port}", want: "vllm serve m --port 8000"},
		{line: "ADDRESS=:{port} srv --port 9", want: "ADDRESS=:8000 srv --port 9"},
		{line: "OLLAMA_HOST=0.0.0.0:{port} ollama serve", want: "OLLAMA_HOST=0.0.0.0:11434 ollama serve"},

		{line: "vllm serve m", v: add("--host 127.0.0.1 --port 9 -O3"), want: "vllm serve m -O3"},
		{line: "vllm serve m --port 81", v: add("--port 9")},
		{line: "vllm serve m --host ::", v: events.Variant{RemoveArgs: [][]string{{"--host"}}}},
		{line: "llama-server", v: events.Variant{ExtraEnvs: map[string]string{"LLAMA_ARG_HOST": "0.0.0.0"}}},
		{line: "vllm serve m --port 81", v: events.Variant{Command: split(t, "v2/vllm serve m --port {port}")}, want: "v2/vllm serve m --port 81"},
		{line: "vllm serve m", v: sglang, want: "sglang serve m --host 0.0.0.0 --port 8000"},

		{line: "vllm serve m --host 0.0.0.0 --port 9", to: recipe.Address{Port: 80}, want: "vllm serve m --host 0.0.0.0 --port 80"},
		{line: "vllm serve m", to: recipe.Address{Port: 80}, want: "vllm serve m --port 80"},
		{line: "vllm serve m --port=9", to: recipe.Address{Host: "::"}, want: "vllm serve m --port=9 --host ::"},
		{line: "OLLAMA_HOST=10.0.0.1:5 ollama serve", to: recipe.Address{Port: 80}, want: "OLLAMA_HOST=10.0.0.1:80 ollama serve"},
		{line: "LLAMA_ARG_PORT=81 llama-server", to: recipe.Address{Port: 80}, want: "LLAMA_ARG_PORT=80 llama-server"},

		{line: run + "-p 9000:8000" + image},
		{line: "docker run -d --name llm --restart always -p 10.0.0.1:80:81 -p 9090:9090" + image + " --port 81"},
		{line: run + "--network host" + image},
		{line: run + "--network backend" + image},
		{line: run + "-p 80:81" + image + " --port {port}", want: run + "-p 80:81" + image + " --port 81"},
		{line: run + "-p 9000:8000" + image, to: recipe.Address{Host: "10.0.0.1"}, want: run + "-p 10.0.0.1:9000:8000" + image},
		{line: run + "-p 9000:8000" + image, v: events.Variant{Container: &events.Container{RunArgs: []string{"--init"}}}, want: run + "-p 9000:8000 --init" + image},
		{line: run + "-p 9000:8000" + image, v: events.Variant{Container: &events.Container{RunArgs: []string{"--network=host"}}}, want: run + "--network=host" + image + " --host 0.0.0.0 --port 9000"},
		{line: "docker run" + image, want: run + "-p 127.0.0.1:8000:8000" + image + " --host 0.0.0.0"},
		{line: "vllm serve m --port 81", v: events.Variant{Container: &events.Container{Image: "vllm/vllm-openai"}}, want: run + "-p 81:81" + image + " --port 81 --host 0.0.0.0"},
	} {
		if c.want == "" {
			c.want = c.line
		}
		if got := deployed(t, serverOf(c.line), c.v, c.to); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.line, got, c.want)
		}
	}

	server := serverOf("./serve.sh")
	server.ArgsEnv, server.Baseline.Engine = new("EXTRA"), engine.VLLM
	testenv.Equal(t, "a script's recipe", deployed(t, server, add("-O3"), recipe.Address{}), "EXTRA=-O3 ./serve.sh")
}

func TestARecipeThatTakesMoreGPUsIsNotHeldToTheLinesOwn(t *testing.T) {
	server := serverOf("CUDA_VISIBLE_DEVICES=0,1 vllm serve m -tp 2")
	server.Baseline.GPUs = new(2)
	testenv.Equal(t, "on as many", deployed(t, server, events.Variant{}, recipe.Address{}), "CUDA_VISIBLE_DEVICES=0,1 vllm serve m -tp 2")
	testenv.Equal(t, "on more", deployed(t, server, events.Variant{GPUs: new(4), ExtraArgs: split(t, "-tp 4")}, recipe.Address{}), "vllm serve m -tp 4")
}

func TestADiffHasEveryChangeAndNothingElse(t *testing.T) {
	for _, c := range [][3]string{
		{"vllm serve m --max-model-len 256", "vllm serve m --max-model-len 256 --max-num-seqs 256", " > --max-num-seqs 256"},
		{"vllm serve m --enforce-eager -tp 2", "vllm serve m -tp 2", "--enforce-eager > "},
		{"vllm serve m -tp 2 --seed 1", "vllm serve m --seed 1 --tensor-parallel-size 4", "-tp 2 > --tensor-parallel-size 4"},
		{"vllm serve m --a 1 --b 2", "vllm serve m --a 2 --b 1", "--a 1 > --a 2; --b 2 > --b 1"},
		{"vllm serve m --a 1 --b 2", "vllm serve m --b 2 --a 1", ""},
		{"vllm serve m", "v2/vllm serve m --model q", "vllm > v2/vllm; m > q"},
		{"llama-server --lora a", "llama-server --lora a --lora 'b c'", " > --lora 'b c'"},
		{"A=1 B=1 srv", "B=2 C=${secret:K} srv", `A=1 > ; B=1 > B=2;  > C="$K"`},
		{"docker run --init a:1 -x", "docker run --shm-size 1g a:2 -x", "--init > ; a:1 > a:2;  > --shm-size 1g"},
	} {
		var got []string
		for _, change := range recipe.Diff(today, serverOf(c[0]).Baseline, serverOf(c[1]).Baseline) {
			got = append(got, ptr.Value(change.Before)+" > "+ptr.Value(change.After))
		}
		testenv.Equal(t, c[1], strings.Join(got, "; "), c[2])
	}
}

func TestALaunchThatMayReadThePlansFolderIsToldFromOneThatCannot(t *testing.T) {
	for line, want := range map[string]bool{
		"/plans/serve.sh --port 1":                     true,
		"sh /opt/serve.sh --port 1":                    true,
		"my-server --port 1":                           true,
		"/plans/bin/llama-server -m /m.gguf":           true,
		"llama-server -m /m.gguf --log-file out":       true,
		"vllm serve m --chat-template t.jinja":         true,
		"uv run vllm serve m":                          true,
		"gainsay simulate --port 1":                    false,
		"HF_HOME=cache vllm serve m":                   true,
		"docker run -v ./new:/cache vllm/vllm-openai":  true,
		"docker run -v /data:/cache vllm/vllm-openai":  false,
		"/venv/bin/vllm serve Qwen/Qwen2.5-7B -tp 2":   false,
		"numactl -N 0 llama-server -m /models/m.gguf":  false,
		"llama-server -hf org/m --hf-file m-q4_0.gguf": false,
	} {
		server := serverOf(line)
		testenv.Equal(t, line, recipe.MayReadFolder(&events.Plan{Dir: "/plans", Server: server}, server.Baseline), want)
	}
}
