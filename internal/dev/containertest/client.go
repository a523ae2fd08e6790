package containertest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

// Main acts as docker and exits, if this process was started by that name. Otherwise it returns at once.
func Main() {
	client := os.Args[0]
	if filepath.Base(client) != "docker" {
		return
	}
	if !strings.Contains(client, "/") {
		client = lookPath(client, os.Getenv("PATH"))
	}
	e, args := Engine{filepath.Dir(client)}, os.Args[1:]
	if args[0] == "supervise" {
		e.supervise(args[1])
		os.Exit(0)
	}
	if down := false; load(e.path("down.json"), &down) && down {
		fail(1, "Cannot connect to the Docker daemon. Is the docker daemon running?")
	}
	last := args[len(args)-1]
	switch images := e.images(); {
	case args[0] == "run":
		os.Exit(e.run(args[1:]))
	case args[0] == "image" && args[1] == "inspect":
		inspect(images, last)
	case args[0] == "pull":
		e.awaitRelease()
		images = e.images()
		i := find(images, last, true)
		if i < 0 {
			fail(1, "Error response from daemon: manifest for %s not found: manifest unknown", last)
		}
		images[i].Remote = false
		e.SetImages(images...)
	default:
		e.manage(args)
	}
	os.Exit(0)
}

func fail(status int, format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
	os.Exit(status)
}

func inspect(images []Image, name string) {
	i := find(images, name, false)
	if i < 0 {
		fail(1, "Error response from daemon: No such image: %s", name)
	}
	out := []struct {
		ID          string `json:"Id"`
		RepoDigests []string
	}{{ID: images[i].ID}}
	if images[i].Digest != "" {
		out[0].RepoDigests = []string{images[i].Repository + "@" + images[i].Digest}
	}
	must(json.NewEncoder(os.Stdout).Encode(out))
}

// manage implements ps, stop, rm and container inspect.
func (e Engine) manage(args []string) {
	flags := pflag.NewFlagSet("docker", pflag.ExitOnError)
	all, force, filter, seconds := flags.Bool("all", false, ""), flags.Bool("force", false, ""), flags.String("filter", "", ""), flags.IntP("timeout", "t", 10, "")
	for _, name := range []string{"quiet", "no-trunc", "volumes"} {
		flags.Bool(name, false, "")
	}
	flags.String("format", "", "")
	must(flags.Parse(args))
	for _, c := range e.Containers() {
		named := slices.Contains(flags.Args(), c.ID) || slices.Contains(flags.Args(), c.Name)
		switch {
		case args[0] == "ps" && (*all || c.Exit == nil) && (*filter == "" || slices.Contains(c.Labels, strings.TrimPrefix(*filter, "label="))):
			fmt.Println(c.ID)
		case args[0] == "stop" && named:
			e.end(c, syscall.SIGTERM, time.Duration(*seconds)*time.Second)
		case args[0] == "rm" && named && (*force || c.Exit != nil):
			e.remove(c)
		case args[0] == "container" && named:
			fmt.Println(c.MemoryLimited && c.Exit != nil && *c.Exit == 137)
		}
	}
}

// end signals a container until it has exited, and kills it after grace.
func (e Engine) end(c Container, signal syscall.Signal, grace time.Duration) {
	file, sent := e.path("containers", c.ID+".json"), syscall.Signal(0)
	for began := time.Now(); load(file, &c) && c.Exit == nil && time.Since(began) < grace+30*time.Second; time.Sleep(2 * time.Millisecond) {
		if time.Since(began) > grace {
			signal = syscall.SIGKILL
		}
		if c.PID != 0 && sent != signal {
			sent, _ = signal, syscall.Kill(-c.PID, signal)
		}
	}
}

func (e Engine) remove(c Container) {
	e.end(c, syscall.SIGKILL, 0)
	_ = os.Remove(e.path("containers", c.ID+".json")) // Another client may have removed it.
}
