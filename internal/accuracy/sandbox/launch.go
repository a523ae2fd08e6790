package sandbox

import (
	"context"
	_ "embed"
	"os/exec"
	"runtime"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
)

//go:embed server.py
var serverSource string

const optOut = " To run model-written code without a sandbox, pass --no-sandbox."

// launch is how a pool starts its workers.
type launch struct {
	Config
	python python
	// bubblewrap is the command line that wraps Python, or nil.
	bubblewrap []string
	// filter is the seccomp program that each job installs, or nil.
	filter []byte
}

func sandboxed(ctx context.Context, p python, c Config) (launch, *worker, error) {
	l := launch{Config: c, python: p, filter: syscallFilter()}
	if l.filter == nil {
		return l, nil, badinput.Errorf("Score on Linux (amd64 or arm64), for instance in a virtual machine."+optOut,
			"there is no sandbox for model-written code on %s/%s", runtime.GOOS, runtime.GOARCH)
	}
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return l, nil, badinput.Errorf("Install it: `apt install bubblewrap`, `dnf install bubblewrap` or `conda install -c conda-forge bubblewrap`."+optOut,
			"model-written code needs a sandbox, and bubblewrap (bwrap) is not on PATH")
	}
	l.bubblewrap = []string{bwrap, "--unshare-all", "--cap-drop", "ALL", "--new-session", "--die-with-parent"}
	for _, path := range p.files() {
		l.bubblewrap = append(l.bubblewrap, "--ro-bind-try", path, path)
	}
	for _, path := range c.Show {
		l.bubblewrap = append(l.bubblewrap, "--ro-bind", path, path)
	}
	// bubblewrap's own /dev would be a writable folder of any size.
	for _, device := range []string{"/dev/null", "/dev/urandom"} {
		l.bubblewrap = append(l.bubblewrap, "--dev-bind", device, device)
	}
	l.bubblewrap = append(l.bubblewrap, "--remount-ro", "/", "--chdir", "/", "--")

	w, err := l.start(ctx)
	if err != nil && ctx.Err() == nil {
		err = badinput.Mark(errors.Wrap(err, "model-written code needs a sandbox, and it does not work here"),
			"bubblewrap needs user namespaces, which a container's profile or AppArmor may forbid, and Python needs ctypes."+optOut)
	}
	return l, w, err
}

// unsandboxed keeps the system call filter where the host allows one.
func unsandboxed(ctx context.Context, p python, c Config) (launch, *worker, error) {
	l := launch{Config: c, python: p, filter: syscallFilter()}
	w, err := l.start(ctx)
	if err != nil && l.filter != nil {
		l.filter = nil
		w, err = l.start(ctx)
	}
	return l, w, err
}
