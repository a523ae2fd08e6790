package launcher_test

import (
	"fmt"
	"testing"
	"time"

	"gainsay/events"
)

func script(text string) events.Launch {
	return events.Launch{Engine: "script", Argv: []string{"/bin/sh", "-c", text}}
}

const writeResult = ` > "$RESULT_DIR/$RESULT_FILENAME.json"`

func TestAScriptRunsOncePerLoadInAFreshFolder(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.plan.Server.ArgsEnv = new("EXTRA_ARGS")
	l := script(`set -- $EXTRA_ARGS; echo "<$(ls "$RESULT_DIR")|$2|$ISL|$OSL|$NUM_PROMPTS|$SEED>"
		[ $CONC = 8 ] || echo "{\"output_throughput\": $CONC, \"quality_gate\": {\"passed\": true}}"` + writeResult)
	l.EnvArgs, l.Env = []string{"--cfg", `{"a": 1}`}, map[string]string{"ISL": "999", "CONC": "64", "RESULT_DIR": "elsewhere"}
	c := r.run(loaded(l, 2, 4, 8))
	r.expect(c, "", "")
	loads := all[events.LoadMeasured](c)
	for i, speed := range []float64{2, 4} {
		m, what := loads[i], fmt.Sprintf("load %d: ", i)
		equal(t, what+"valid", m.Metrics.Valid, true)
		equal(t, what+"throughput", m.Metrics.OutputThroughput, &speed)
		equal(t, what+"quality gate", m.Quality.Passed, new(true))
		contains(t, what+"the stored result", r.text(m.Result), fmt.Sprint(speed))
	}
	equal(t, "SEED in trial.started", all[events.TrialStarted](c)[0].Env["SEED"], "")
	equal(t, "SEED of the second load", loads[1].Client.Env["SEED"], "8")
	equal(t, "without a result: reasons", loads[2].Metrics.InvalidReasons, []string{"result_missing"})
	equal(t, "without a result: valid", loads[2].Metrics.Valid, false)
	equal(t, "without a result: quality gate", loads[2].Quality.Passed, nil)
	equal(t, "without a result: stored result", loads[2].Result, nil)
	contains(t, "what the script saw", r.text(all[events.TrialEnded](c)[0].Stdout), `<|{"a":1}|999|4|6|8>`)
}

func TestAScriptThatFailsRecordsNoMeasurement(t *testing.T) {
	t.Parallel()
	const fast = `echo '{"output_throughput": 1e6, "quality_gate": {"passed": true}}'` + writeResult
	for name, c := range map[string]struct {
		script string
		limit  time.Duration
		cause  events.Cause
		detail string
	}{
		"status": {fast + `; echo oops >&2; exit 3`, time.Hour, events.Crashed, "status 3: oops"},
		"memory": {`echo CUDA out of memory; exit 1`, time.Hour, events.OutOfMemory, "CUDA"},
		"hang":   {fast + `; sleep 120`, 50 * time.Millisecond, events.Crashed, "was stopped after"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.plan.Server.ReadyTimeout, r.plan.Workload.RequestTimeout = c.limit, time.Millisecond
			got := r.run(loaded(script(c.script), 1))
			r.expect(got, c.cause, c.detail)
			wantCount[events.LoadMeasured](t, got, 0)
		})
	}
}

func TestAScriptThatFailsItsQualityGateMayExitNonZero(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	c := r.run(loaded(script(`echo '{"output_throughput": 9, "quality_gate": {"passed": false}}'`+writeResult+`; exit 1`), 1))
	r.expect(c, "", "")
	if *all[events.LoadMeasured](c)[0].Quality.Passed {
		t.Error("the gate passed")
	}
}

func TestAnOutsideClientMeasuresOurServer(t *testing.T) {
	t.Setenv("SERVER_KEY", "key-1d9e44c0b2")
	r := newRig(t)
	r.plan.Server.ArgsEnv, r.plan.Server.APIKey = new("EXTRA_ARGS"), new("${secret:SERVER_KEY}")
	r.plan.Workload.Kind, r.plan.Workload.Result = "command", new("out.json")
	r.plan.Workload.Command = []string{"/bin/sh", "-c", `echo "$1 $2 $3 $4|$BASE_URL $PORT $MODEL $SEED|$EXTRA_ARGS|$OPENAI_API_KEY"
		echo "{\"completed\": 6, \"output_throughput\": {concurrency}, \"key\": \"$OPENAI_API_KEY\"}" > "$5"
		[ $CONC = 3 ] || { echo gave up >&2; exit 4; }`, "sh", "{url}", "{port}", "{model}", "{seed}", "{result}"}
	l := wrapped(`exec "$@" $EXTRA_ARGS`, simulator())
	l.EnvArgs = []string{"--model", "via-env"}
	c := r.run(asked(loaded(l, 3, 5), 1))
	r.expect(c, "", "")

	loads := all[events.LoadMeasured](c)
	told := fmt.Sprintf("http://127.0.0.1:%[1]d %[1]d via-env 7", *all[events.TrialStarted](c)[0].Port)
	if got := r.text(loads[0].Client.Stdout); got != told+"|"+told+"||[secret]\n" {
		t.Errorf("the client saw %q, want %q twice", got, told)
	}
	equal(t, "first load: valid", loads[0].Metrics.Valid, true)
	equal(t, "first load: throughput", loads[0].Metrics.OutputThroughput, new(3.0))
	equal(t, "first load: quality gate", loads[0].Quality, nil)
	contains(t, "first load: the stored result", r.text(loads[0].Result), `"key": "[secret]"`)
	equal(t, "failed client: valid", loads[1].Metrics.Valid, false)
	equal(t, "failed client: throughput", loads[1].Metrics.OutputThroughput, nil)
	contains(t, "failed client: the problem", loads[1].Metrics.Problems[0], "status 4: gave up")
	wantCount[events.ItemAnswered](t, c, 1)
}
