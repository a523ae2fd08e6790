package main

import (
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"gainsay/internal/dev/testenv"
)

// A kill cannot show a missing sync, since the page cache outlives the process. So this
// reads the system calls. With one question in flight, the next goes out only once the last
// answer has counted, and by then the file that holds it must have been synced. Each sync
// is slowed, so that a launcher that did not wait would be sure to get ahead.
func TestAnAnswerIsSyncedBeforeItCounts(t *testing.T) {
	t.Parallel()
	const questions = 5
	u := newUser(t)
	server := u.quiz(questions, func(*http.Request, int, int) string { return rightAnswer })
	u.wait(u.spawn(testenv.Program(t, "strace"), append([]string{
		"-f", "-y", "-s", "65536", "-o", "calls", "--seccomp-bpf", "-e", "trace=write,pwrite64,fsync,fdatasync",
		"-e", "inject=fsync,fdatasync:delay_enter=30ms", "gainsay",
	}, server.eval()...)...), 0)
	calls, err := os.ReadFile(u.path("calls"))
	if err != nil {
		t.Fatal(err)
	}

	var (
		answerWritten = regexp.MustCompile(`^\d+ +p?write(?:64)?\(\d+<(/[^>]+)>.*item\.answered.*\\"question\\":(\d+)`)
		syncBegun     = regexp.MustCompile(`^(\d+) +f(?:data)?sync\(\d+<([^>]+)>`)
		syncDone      = regexp.MustCompile(`^(\d+) +(?:<\.\.\. )?f(?:data)?sync.* = 0`)
		questionSent  = regexp.MustCompile(`^\d+ +write\(.*\\"content\\":\\"question (\d+)`)
	)
	inFile, inSync, synced, sent := map[string][]string{}, map[string][]string{}, map[string]bool{}, 0
	for line := range strings.Lines(string(calls)) {
		if m := answerWritten.FindStringSubmatch(line); m != nil {
			inFile[m[1]] = append(inFile[m[1]], m[2])
		}
		if m := syncBegun.FindStringSubmatch(line); m != nil {
			inSync[m[1]] = inFile[m[2]]
		}
		if m := syncDone.FindStringSubmatch(line); m != nil {
			for _, question := range inSync[m[1]] {
				synced[question] = true
			}
		}
		if m := questionSent.FindStringSubmatch(line); m != nil {
			if sent > 0 && !synced[strconv.Itoa(sent-1)] {
				t.Errorf("question %s went out before the answer to the one before was synced", m[1])
			}
			sent++
		}
	}
	if sent != questions || len(synced) != questions {
		t.Errorf("the trace shows %d questions and %d synced answers, want %d of each", sent, len(synced), questions)
	}
}
