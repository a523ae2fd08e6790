package container_test

import (
	"slices"
	"strings"
	"testing"

	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/container"
)

func FuzzKeptFlagsMeanTheSameWhenReadAgain(f *testing.F) {
	f.Add("sudo docker run -itv /m:/m:ro --gpus=all -e A=1 -e B -p 127.0.0.1:80:8000/tcp --entrypoint sh vllm/vllm-openai:latest --model m")
	f.Add("podman container run --rm --mount type=bind,src=.,dst=/w,ro -w/w --net host -- a/b serve")
	f.Fuzz(func(t *testing.T, line string) {
		run, err := container.ParseRun(strings.Split(line, " "))
		if badinput.Is(err) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		again, err := container.ParseRun(slices.Concat([]string{run.Runtime, "run"}, run.RunArgs, []string{run.Image}))
		if err != nil || again.Image != run.Image || len(again.Env)+len(again.Managed) > 0 ||
			!slices.Equal(again.RunArgs, run.RunArgs) || !slices.Equal(container.Mounts(again.Container()), container.Mounts(run.Container())) {
			t.Errorf("%+v, and then %+v, %v", run, again, err)
		}
	})
}
