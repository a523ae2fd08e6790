package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"gainsay/internal/accuracy/sandbox"
	"gainsay/internal/cli/demo"
	"gainsay/internal/launch/container"
	"gainsay/internal/launch/engine"
	"gainsay/internal/machine/host"
)

const probeTimeout = 20 * time.Second

// checkEngines only looks for each engine. Starting one, even for its version, takes many seconds and some GPU memory.
func checkEngines(ctx context.Context) (checks []Check) {
	for _, e := range engine.All() {
		if len(e.Spelling.Programs) == 0 {
			continue
		}
		check := Check{Area: "engine", Name: e.Name}
		if where := findEngine(ctx, e); where != "" {
			checks = append(checks, check.ok(where))
		} else {
			checks = append(checks, check.problem(Absent, e.Spelling.Programs[0]+" is not found",
				cmp.Or(e.Install, "Put it on PATH, or give its whole path in a plan's command.")))
		}
	}
	return checks
}

// findModule prints where a Python package is. It must be given a top-level name, since looking up a submodule would import its parent.
const findModule = "import importlib.util, sys; print(importlib.util.find_spec(sys.argv[1]).origin or '')"

func findEngine(ctx context.Context, e engine.Engine) string {
	if path := firstOnPath(e.Spelling.Programs...); path != "" {
		return path
	}
	if path := demo.InstalledEngine(); e.Name == engine.LlamaCPP && path != "" {
		return path + " (not on PATH)"
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for _, program := range e.Spelling.Programs {
		if top, _, isModule := strings.Cut(program, "."); isModule {
			python := exec.CommandContext(ctx, "python3", "-B", "-c", findModule, top)
			python.Dir, python.WaitDelay = "/", time.Second
			if out, err := python.Output(); err == nil && len(out) > 1 {
				return "python3 has the package " + top + ", at " + strings.TrimSpace(string(out))
			}
		}
	}
	return ""
}

func checkGPUs(ctx context.Context) (checks []Check) {
	check, all := Check{Area: "gpu", Name: "gpu"}, host.Devices(ctx)
	visible := host.Visible(all)
	busy := new(host.Meter).Busy(ctx, visible)
	for _, d := range visible {
		detail := d.Name + ", driver " + d.Driver
		if d.MemoryBytes != nil {
			detail += ", " + formatBytes(*d.MemoryBytes)
		}
		check.Name = fmt.Sprint(d.Vendor, " ", d.Ordinal)
		if i := slices.IndexFunc(busy, func(u host.Use) bool { return u.ID == d.ID }); i >= 0 {
			checks = append(checks, check.problem(Warning, detail+", of which another program holds "+formatBytes(busy[i].Bytes),
				"A run leaves this GPU alone. If that is a server of yours, `gainsay capacity --url` and `gainsay compare` measure it as it runs."))
		} else {
			checks = append(checks, check.ok(detail))
		}
	}
	switch tool := firstOnPath("nvidia-smi", "amd-smi"); {
	case len(visible) > 0:
		return checks
	case len(all) > 0:
		check = check.problem(Warning, fmt.Sprintf("the environment hides every GPU, of %d", len(all)),
			"Unset CUDA_VISIBLE_DEVICES, or ROCR_VISIBLE_DEVICES and HIP_VISIBLE_DEVICES.")
	case tool != "":
		check = check.problem(Warning, tool+" lists no GPU", "Run it to see why. The driver may not be loaded, or a container may lack the devices.")
	default:
		check = check.problem(Absent, "neither nvidia-smi nor amd-smi is on PATH",
			"If there is an NVIDIA or AMD GPU, install its driver's tools. Engines on a CPU or on Apple silicon need none.")
	}
	return []Check{check}
}

// checkContainers only looks for the client program, and does not contact its daemon.
func checkContainers(context.Context) []Check {
	check := Check{Area: "container", Name: "runtime"}
	if path := firstOnPath(container.Runtimes...); path != "" {
		return []Check{check.ok(path + " (found, and not run)")}
	}
	return []Check{check.problem(Absent, "neither docker nor podman is on PATH", "Install one if a plan has server.container.")}
}

// checkSandbox starts the sandbox, as scoring would.
func checkSandbox(ctx context.Context) []Check {
	check := Check{Area: "sandbox", Name: "bubblewrap"}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	pool, err := sandbox.Open(ctx, sandbox.Config{Program: "def handle(parts, step): return b''", MemoryBytes: 1 << 30})
	if err != nil {
		status := Absent
		if firstOnPath("bwrap") != "" {
			status = Warning
		}
		check = check.failed(status, err, "See docs/evaluation.md#the-sandbox.")
		*check.Remedy += " Only the tasks humaneval and humaneval+ need it."
		return []Check{check}
	}
	defer pool.Close()
	python, _, _ := strings.Cut(pool.Python(), " (")
	python, _, _ = strings.Cut(python, " |")
	return []Check{check.ok("runs " + python)}
}

func firstOnPath(programs ...string) string {
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path
		}
	}
	return ""
}

func formatBytes(bytes int64) string {
	if bytes >= 1<<30 {
		return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}
