//go:build e2e

package engine_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
)

func TestRealEveryAliasInLlamaServersHelpIsKnown(t *testing.T) {
	help, err := exec.Command(testenv.Program(t, "llama-server"), "--help").Output()
	if err != nil {
		t.Fatal(err)
	}
	lines := regexp.MustCompile(`(?m)^(?:-[\w.-]+, +)+-[\w.-]+`).FindAllString(string(help), -1)
	if len(lines) < 50 {
		t.Fatalf("only %d flags with several names in the help", len(lines))
	}
	s := get(t, "llamacpp").Spelling
	for _, line := range lines {
		_, flags := s.Flags(strings.Fields(strings.ReplaceAll(line, ",", " ")))
		if left, _ := s.Without(flags, flags[:1]); len(left) > 0 {
			t.Errorf("%s does not replace %s", flags[0].Written(), left[0].Written())
		}
	}
}

func TestRealLlamaServersOwnRefusalsAreBadArguments(t *testing.T) {
	program := testenv.Program(t, "llama-server")
	for _, args := range []string{"--nope", "--threads=2", "-t x", "-ctk zz", "--port 0 -m " + t.TempDir() + "/none.gguf"} {
		output, _ := exec.CommandContext(t.Context(), program, strings.Fields(args)...).CombinedOutput()
		if got := get(t, "llamacpp").Diagnose(string(output)); got == nil || got.Cause != events.BadArgument {
			t.Errorf("%s: got %+v from\n%s", args, got, output)
		}
	}
}
