// Package containertest is a stand-in for the docker program, for tests.
//
// It reproduces the ways in which a container differs from a child process: a container outlives
// its client, is outside the client's process tree, gets only the variables that were
// forwarded, and is reached through a proxy that accepts before the server does.
// It isolates nothing. A test binary becomes the client by calling [Main] as it starts.
package containertest

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gainsay/internal/base/diskcache"
)

// Engine is one machine's images and containers. Its folder belongs on PATH.
type Engine struct{ Dir string }

// Image is a build, on the machine or in the registry.
type Image struct {
	// Tag is empty once the tag has moved to another build. Digest is empty for a build that came from no registry.
	Tag, Repository, ID, Digest string
	Entrypoint, Env             []string
	// Remote says that it has to be pulled.
	Remote bool
}

// Container records the arguments of one `docker run`, and its exit status once it has ended.
type Container struct {
	ID, Name, ImageID       string
	Labels, Env, Argv, GPUs []string
	Publish                 string
	MemoryLimited           bool
	PID                     int
	Exit                    *int
}

// New installs the client. programs maps the name of each program in every image to its path on this machine.
func New(t testing.TB, programs map[string]string) Engine {
	t.Helper()
	e := Engine{t.TempDir()}
	self, err := os.Executable()
	must(err)
	must(os.Symlink(self, e.path("docker")))
	for _, dir := range []string{"bin", "containers", "history"} {
		must(os.Mkdir(e.path(dir), 0o700))
	}
	for name, path := range programs {
		must(os.Symlink(path, e.path("bin", name)))
	}
	t.Cleanup(func() {
		for _, c := range e.Containers() {
			e.remove(c)
		}
	})
	return e
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func (e Engine) path(names ...string) string { return filepath.Join(e.Dir, filepath.Join(names...)) }

func save(path string, value any) {
	must(diskcache.WriteAtomic(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(value) }))
}

func load(path string, into any) bool {
	text, err := os.ReadFile(path)
	return err == nil && json.Unmarshal(text, into) == nil
}

// SetImages replaces every image.
func (e Engine) SetImages(images ...Image) { save(e.path("images.json"), images) }

func (e Engine) images() (images []Image) {
	load(e.path("images.json"), &images)
	return images
}

// find returns the index of the image that a tag, a digest or an id names, or -1.
func find(images []Image, name string, remote bool) int {
	_, digest, _ := strings.Cut(name, "@")
	return slices.IndexFunc(images, func(i Image) bool {
		return i.Remote == remote && (name == i.ID || name == i.Repository+":"+i.Tag || digest != "" && digest == i.Digest)
	})
}

// SetDown makes the daemon unreachable, or reachable again. Its containers run on.
func (e Engine) SetDown(down bool) { save(e.path("down.json"), down) }

// HoldPulls makes every pull wait until release is called. waiting reports whether a pull is waiting now.
func (e Engine) HoldPulls() (waiting func() bool, release func()) {
	save(e.path("hold.json"), true)
	waiting = func() bool { return load(e.path("waiting.json"), new(bool)) }
	return waiting, func() { must(os.Remove(e.path("hold.json"))) }
}

func (e Engine) awaitRelease() {
	if load(e.path("hold.json"), new(bool)) {
		save(e.path("waiting.json"), true)
	}
	for load(e.path("hold.json"), new(bool)) {
		time.Sleep(5 * time.Millisecond)
	}
}

// Containers lists those that have not been removed.
func (e Engine) Containers() []Container { return e.read("containers") }

// History lists every container that was made, the oldest first.
func (e Engine) History() []Container { return e.read("history") }

func (e Engine) read(dir string) (all []Container) {
	files, _ := filepath.Glob(e.path(dir, "[0-9]*.json"))
	for _, file := range files {
		var c Container
		if load(file, &c) {
			all = append(all, c)
		}
	}
	return all
}
