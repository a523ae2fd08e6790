package daemon

import (
	"context"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events/eventlog"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
)

func TestAServiceStartsOverAfterAFailureButNotAfterBadInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logged strings.Builder
		config := Config{Logger: testenv.Must(NewLogger(&logged, "text"))}
		outcomes := []error{errors.New("the bus went away"), badinput.Errorf("give another", "a wrong key")}
		runs := 0
		err := Run(t.Context(), config, func(context.Context, func(*eventlog.Log)) error {
			runs++
			return outcomes[runs-1]
		})
		if runs != 2 || !badinput.Is(err) {
			t.Errorf("got %v after %d runs, want bad input after 2", err, runs)
		}
		if want := `msg="starting over" cause="the bus went away"`; !strings.Contains(logged.String(), want) {
			t.Errorf("it logged %q, want %q", &logged, want)
		}
	})
}

func TestTheGraceEndsAtASecondSignalButNotAtAnEcho(t *testing.T) {
	const grace = time.Minute
	for name, c := range map[string]struct {
		signal      os.Signal
		after, want time.Duration
	}{
		"an echo":          {syscall.SIGTERM, Echo / 2, grace},
		"a second SIGTERM": {syscall.SIGTERM, 2 * Echo, 2 * Echo},
		"Ctrl-C":           {os.Interrupt, Echo / 2, Echo / 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			signals, began := make(chan os.Signal, 1), time.Now()
			time.AfterFunc(c.after, func() { signals <- c.signal })
			(&Drain{Grace: grace}).wait(t.Context(), signals)
			if took := time.Since(began); took != c.want {
				t.Errorf("with %s it waited %s, want %s", name, took, c.want)
			}
		})
	}
}

func TestTheLogIsJSONOffATerminalUnlessTextIsAskedFor(t *testing.T) {
	for format, want := range map[string]string{"": `"msg":"serving"`, "json": `"msg":"serving"`, "text": " msg=serving"} {
		var logged strings.Builder
		testenv.Must(NewLogger(&logged, format)).Info("serving")
		if !strings.Contains(logged.String(), want) {
			t.Errorf("the format %q gives %s", format, &logged)
		}
	}
}
