package flaglist

import (
	"strings"
	"testing"
)

func FuzzAListHoldsOnlyWhatTheHelpSays(f *testing.F) {
	f.Add("-fa,   --flash-attn [on|off|auto]  a mode (default: 1)\n--port PORT\n--old  the argument has been removed\n", "--flash")
	f.Add("  --port PORT\n  --enable-x, --disable-x\n  --dtype {auto,half}\n", "-")
	f.Fuzz(func(t *testing.T, help, word string) {
		for _, engineName := range []string{"llamacpp", "vllm", "sglang"} {
			list, err := Parse(engineName, help)
			if err != nil {
				continue
			}
			for name, flag := range list.flags {
				if !strings.Contains(help, strings.TrimPrefix(name, "--no")) {
					t.Errorf("%s is made up", name)
				}
				for _, choice := range flag.Choices {
					if !flag.Allows(choice) {
						t.Errorf("%s refuses its own choice %q", name, choice)
					}
				}
			}
			if list.Find(word) == nil && list.advice(word) == "" {
				t.Errorf("no advice for %q", word)
			}
		}
	})
}
