package launcher

import (
	"context"

	"gainsay/events"
)

// runScript runs a trial of the engine "script", whose launch is itself a benchmark and runs once for each load.
func runScript(ctx context.Context, l *launch, w *work) error {
	script, err := l.command()
	if err != nil {
		return err
	}
	// The variables that differ from load to load are recorded with each load, and not here.
	if err := l.record.started(script, nil, nil); err != nil {
		return err
	}
	if err := l.record.ready(events.TrialReady{}); err != nil {
		return err
	}
	for i := range w.loads {
		earlier := l.output.text()
		m := &events.LoadMeasured{Load: i}
		problem, err := w.runBenchmark(ctx, script, nil, &l.output, m)
		if err != nil {
			return err
		}
		// A script whose quality gate failed may also exit non-zero. That is a result, not a crash.
		if failedGate := m.Quality != nil && m.Quality.Passed != nil && !*m.Quality.Passed; problem != "" && !failedGate {
			return l.diagnose("the script "+problem, l.output.since(earlier), i > 0)
		}
		if err := l.record.measured(m, l.record.latest); err != nil {
			return err
		}
	}
	return nil
}
