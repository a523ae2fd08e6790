package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
)

// eightGPUs stands in for nvidia-smi. The GPUs that the file busy names hold 70 GB, and those that desktop names hold 3 GB for a display.
const eightGPUs = `#!/bin/sh
here=${0%/*}
read -r busy <"$here/busy"
read -r desktop <"$here/desktop"
IFS=,
for i in 0 1 2 3 4 5 6 7; do
	row= used=1 display=Disabled
	case $busy in *$i*) used=70000; esac
	case $desktop in *$i*) used=3000 display=Enabled; esac
	for field in ${1#*=}; do
		case $field in
		index) value=$i ;; uuid) value=GPU-$i ;; name) value="NVIDIA H100 80GB HBM3" ;; driver_version) value=580.1 ;;
		memory.total) value=81559 ;; memory.used) value=$used ;; display_active) value=$display ;; *) value=[N/A] ;;
		esac
		row="$row, $value"
	done
	echo "${row#, }"
done
`

// vllmOnGPUs is the simulator under vLLM's name. It notes the GPUs that it was given.
const vllmOnGPUs = `#!/bin/sh
shift 2
echo "$CUDA_VISIBLE_DEVICES" >>"${0%/*}/given"
exec gainsay simulate --allow-unknown --ttft 40ms --gap 20ms "$@"
`

// boxPlan measures a TP 2 line, with the variables given.
const boxPlan = `server:
  command: vllm serve M -tp 2
  env: {%s}
workload: {input_tokens: 32, output_tokens: 8, concurrency: 4, requests: 4, warmup_requests: 0}
grading: {min_gain_pct: 30, max_pairs: 12}
accuracy: off
`

// boxUser returns a user whose machine has eight GPUs.
func boxUser(t *testing.T, busy, planEnv string) *user {
	u := newUser(t)
	u.write("nvidia-smi", eightGPUs)
	u.write("vllm", vllmOnGPUs)
	u.write("busy", busy+"\n")
	u.write("desktop", "\n")
	u.write("plan.yaml", fmt.Sprintf(boxPlan, planEnv))
	u.env = append(u.env, "PATH="+u.dir+":"+os.Getenv("PATH"), "CUDA_VISIBLE_DEVICES=0,1,2,3,4,5,6,7")
	return u
}

// given returns the distinct sets of GPUs that servers were launched on.
func (u *user) given() string {
	return strings.Join(slices.Compact(slices.Sorted(strings.FieldsSeq(u.textOf("given")))), " ")
}

// mostOpen returns the most attempts that the gate had open at once.
func mostOpen(all []*events.Event) (most int) {
	open := map[string]bool{}
	for _, e := range all {
		switch data := e.Data.(type) {
		case *events.TrialRequested:
			open[data.Attempt] = true
		case *events.EvidenceAdmitted:
			delete(open, data.Attempt)
		case *events.AttemptRevoked:
			delete(open, data.Attempt)
		}
		most = max(most, len(open))
	}
	return most
}

func TestARunTakesTheIdleGPUs(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		busy, desktop, planEnv string
		flags                  []string
		says, given            string
		atOnce                 int
	}{
		"two are busy":            {busy: "01", says: "using GPUs 2,3,4,5,6,7, for 3 servers at a time; leaving alone what is busy: GPUs 0,1", given: "2,3 4,5 6,7", atOnce: 3},
		"one slot":                {busy: "0", flags: []string{"--slots", "1"}, says: "for 1 server at a time", given: "1,2", atOnce: 1},
		"the plan names its GPUs": {planEnv: "CUDA_VISIBLE_DEVICES: '5,4'", says: "using GPUs 5,4,", given: "5,4", atOnce: 1},
		"a display is no job":     {busy: "234567", desktop: "0", says: "using GPUs 0,1,", given: "0,1", atOnce: 1},
		"a second port is fixed":  {planEnv: "MASTER_PORT: '29500'", says: "two could not share MASTER_PORT", given: "0,1", atOnce: 1},
		"sharing is allowed":      {busy: "01234567", flags: []string{"--slots", "1", "--allow-busy-gpus"}, says: "using GPUs 0,1,2", given: "0,1", atOnce: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := boxUser(t, c.busy, c.planEnv)
			u.write("desktop", c.desktop+"\n")
			u.editPlan("max_pairs: 12}", "max_pairs: 12}\nvariants: [{name: slow, extra_args: --speed 0.2}, {name: slower, extra_args: --speed 0.15}, {name: slowest, extra_args: --speed 0.1}]")
			u.editPlan("output_tokens: 8", "output_tokens: 2")
			run := u.run(0, append([]string{"run", "--no-flag-check"}, c.flags...)...)
			u.wantText("what the run says", run.stderr.String(), c.says)
			testenv.Equal(t, "attempts at once", mostOpen(u.events()), c.atOnce)
			for given := range strings.FieldsSeq(u.given()) {
				u.wantText("the GPUs that may be used", c.given, given)
			}
			u.verified(0)
		})
	}
}

func TestARunLaunchesNothingOnBusyGPUs(t *testing.T) {
	t.Parallel()
	u := boxUser(t, "0123456", "")
	u.runDoctor(0, nil, "gpu nvidia 0 warning: NVIDIA H100 80GB HBM3, driver 580.1, 79.6 GiB, of which another program holds 68.4 GiB", "gpu nvidia 7 ok")
	u.wantText("the error", u.run(2, "run", "--no-flag-check").stderr.String(), "too few GPUs are idle", "70000 MiB in use", "gainsay resume")
	testenv.Equal(t, "the GPUs that servers were given", u.given(), "")

	u.write("busy", "012345\n")
	testenv.Equal(t, "the status once two are idle", u.session(0, "resume").Status, events.StatusCompleted)
	testenv.Equal(t, "the GPUs that servers were given", u.given(), "6,7")
}

func TestARunGivesUpAGPUThatBecomesBusy(t *testing.T) {
	t.Parallel()
	u := boxUser(t, "", "")
	// Another job arrives on GPU 0 during the first launch.
	u.write("vllm", strings.Replace(vllmOnGPUs, "exec ", `echo 0 >"${0%/*}/busy"; exec `, 1))
	run := u.run(0, "run", "--no-flag-check", "--slots", "1")
	u.wantText("what the run says", run.stderr.String(), "no longer using what has become busy: GPU 0")
	testenv.Equal(t, "the GPUs of each launch", strings.Join(slices.Compact(strings.Fields(u.read("given"))), " "), "0,1 1,2")
}

func TestAWideVariantWaitsForBusyGPUsAndFailsIfTheyAreTooFew(t *testing.T) {
	t.Parallel()
	u := boxUser(t, "0123", "")
	u.editPlan("accuracy: off", "accuracy: off\nvariants: [{name: wider, extra_args: -tp 16}, {name: wide, extra_args: -tp 8 --speed 0.1}]")
	u.wantText("the error", u.run(2, "run", "--no-flag-check").stderr.String(), "too few GPUs are idle: GPUs 0,1,2,3")
	u.write("busy", "\n")
	s := u.session(0, "resume")
	u.wantVerdicts(s, "wider FAILED bad_argument", "wide REVERT")
	u.wantText("the verdict", s.Verdicts[0].Detail, "it needs 16 GPUs")
}
