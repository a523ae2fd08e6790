package launcher

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
)

func TestTheCredentialsInAContainersEnvFileAreMasked(t *testing.T) {
	dir := t.TempDir()
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "vars"), []byte("# a comment\r\nMODE=throughput\r\nDB_PASSWORD=made-up-1\r\n"), 0o600))
	found := inEnvFiles(events.Container{RunArgs: []string{"--env-file", "vars", "--env-file=absent"}}, dir)
	testenv.Equal(t, "the output", found.scrub("throughput with made-up-1"), "throughput with [secret]")
}

func TestACredentialIsMaskedWhereverAWriteOrTheGapInALongOutputCutsIt(t *testing.T) {
	const mebibyte, half = 1 << 20, 15
	madeUp := strings.Repeat("7q", half)
	line, padding := "DB_PASSWORD="+madeUp+"\n", strings.Repeat(" ", mebibyte-half)
	for name, writes := range map[string][]string{
		"a write":           {line[:half], line[half:]},
		"the head's end":    {padding, "hf_" + madeUp, padding, padding},
		"the tail's start":  {padding, padding, line, padding},
		"the two that meet": {padding, line},
	} {
		var out output
		for _, text := range writes {
			_, _ = out.stdout.Write([]byte(text))
		}
		if got := strings.TrimSpace(out.text()[1]); strings.Contains(got, "7q7") {
			t.Errorf("cut by %s, it leaves %q", name, strings.Fields(got))
		}
	}
}
