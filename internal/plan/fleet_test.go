package plan_test

import (
	"testing"

	"gainsay/events"
)

func TestRequiresSeparatesLabelsFromDevices(t *testing.T) {
	p := newFolder(t).must(t, minimal+"  requires: {gpu: H100, rack: 07, gpus: 8, exclusive: true}\ngrading: {per_gpu: true}\nvariants: [{name: tp4, gpus: 4}]")
	equal(t, "requires", p.Server.Requires, events.Requires{Labels: map[string]string{"gpu": "H100", "rack": "07"}, Exclusive: true})
	equal(t, "GPUs", []int{*p.Server.Baseline.GPUs, *p.Variants[0].GPUs}, []int{8, 4})
	equal(t, "per_gpu", p.Grading.PerGPU, true)
}

func TestAPlanForOtherMachinesNeedsNoProgramsOrSecretsHere(t *testing.T) {
	const text = "server:\n  command: /srv/start --key ${secret:KEY}\n  url: http://node-1:8000\n  stop_command: scancel --name tuning"
	f := newFolder(t)
	if _, err := f.parse(t, text); err == nil {
		t.Error("a plan for this machine lacks its program and secret, and passed")
	}
	f.options.Elsewhere = true
	equal(t, "stop command", f.must(t, text).Server.StopCommand, []string{"scancel", "--name", "tuning"})
}
