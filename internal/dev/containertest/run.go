package containertest

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"gainsay/internal/machine/proc"
)

// quickExit keeps the race detector from sleeping as each process ends.
const quickExit = "GORACE=atexit_sleep_ms=0"

func lookPath(name, path string) string {
	found, _ := proc.Find(name, "/", []string{"PATH=" + path})
	return found
}

// run starts a container, and relays its output until it ends.
func (e Engine) run(args []string) int {
	c := e.create(args)
	if _, port, _ := strings.Cut(c.Publish, ":"); port != "" {
		if n, _ := strconv.Atoi(strings.Split(port, ":")[0]); !proc.PortFree(n) {
			fail(125, "docker: Error response from daemon: Bind for %s failed: port is already allocated", c.Publish)
		}
	}
	file := e.path("containers", c.ID+".json")
	log, err := os.Create(e.path(c.ID + ".log"))
	must(err)
	// The shell exits at once, so the supervisor shares no parent, session, pipe or variable with the client.
	daemon := exec.Command("/bin/sh", "-c", `"$0" supervise "$1" &`, e.path("docker"), c.ID)
	daemon.Env, daemon.SysProcAttr = []string{quickExit}, &syscall.SysProcAttr{Setsid: true}
	save(e.path("history", c.ID+".json"), c)
	save(file, c)
	must(daemon.Run())
	for ; load(file, &c) && c.Exit == nil; time.Sleep(5 * time.Millisecond) {
		_, _ = io.Copy(os.Stderr, log)
	}
	_, _ = io.Copy(os.Stderr, log)
	if c.Exit == nil {
		return 137
	}
	return *c.Exit
}

func (e Engine) create(args []string) Container {
	c := Container{ID: fmt.Sprint(time.Now().UnixNano(), "c", os.Getpid())}
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	flags.SetInterspersed(false)
	flags.StringVar(&c.Name, "name", "", "")
	flags.StringVarP(&c.Publish, "publish", "p", "", "")
	flags.StringArrayVar(&c.Labels, "label", nil, "")
	flags.StringArrayVar(&c.GPUs, "gpus", nil, "")
	variables, entrypoint, memory := flags.StringArrayP("env", "e", nil, ""), flags.String("entrypoint", "", ""), flags.String("memory", "", "")
	flags.StringArrayP("volume", "v", nil, "")
	flags.Bool("rm", false, "")
	for _, name := range []string{"network", "ipc", "shm-size"} {
		flags.String(name, "", "")
	}
	if err := flags.Parse(args); err != nil {
		fail(125, "%v\n\nRun 'docker run --help' for more information", err)
	}
	images := e.images()
	i := find(images, flags.Arg(0), false)
	if i < 0 {
		fail(125, "docker: Error response from daemon: No such image: %s", flags.Arg(0))
	}
	c.ImageID, c.MemoryLimited, c.Argv = images[i].ID, *memory != "", images[i].Entrypoint
	if flags.Changed("entrypoint") {
		c.Argv = strings.Fields(*entrypoint)
	}
	c.Argv, c.Env = append(c.Argv, flags.Args()[1:]...), append([]string{"PATH=" + e.path("bin") + ":/bin:/usr/bin"}, images[i].Env...)
	for _, pair := range *variables {
		name, _, valued := strings.Cut(pair, "=")
		c.Env = slices.DeleteFunc(c.Env, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		if value, set := os.LookupEnv(name); valued {
			c.Env = append(c.Env, pair)
		} else if set {
			c.Env = append(c.Env, name+"="+value)
		}
	}
	if lookPath(c.Argv[0], e.path("bin")+":/bin") == "" {
		fail(127, "docker: Error response from daemon: exec: %q: executable file not found in $PATH", c.Argv[0])
	}
	return c
}

// supervise plays the daemon for one container: it runs the program, and records its exit status.
func (e Engine) supervise(id string) {
	var c Container
	file := e.path("containers", id+".json")
	if !load(file, &c) {
		return
	}
	log, err := os.OpenFile(e.path(id+".log"), os.O_WRONLY|os.O_APPEND, 0)
	must(err)
	argv, unpublish := publish(c.Publish, slices.Clone(c.Argv))
	cmd := &exec.Cmd{
		Path: lookPath(argv[0], e.path("bin")+":/bin"), Args: argv, Env: append(c.Env, quickExit), Dir: e.Dir,
		Stdout: log, Stderr: log, SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	must(cmd.Start())
	c.PID = cmd.Process.Pid
	save(file, c)
	_ = cmd.Wait() // The state says how it ended.
	_ = syscall.Kill(-c.PID, syscall.SIGKILL)
	unpublish()
	c.Exit = new(cmd.ProcessState.ExitCode())
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		c.Exit = new(128 + int(status.Signal()))
	}
	save(file, c)
}

// publish proxies ADDRESS:PORT:INSIDE. There is no network namespace, so the server is moved
// to another loopback port, and is reached only if it was told to listen on every address.
func publish(mapping string, argv []string) (moved []string, unpublish func()) {
	colon := strings.LastIndex(mapping, ":")
	if colon < 0 {
		return argv, func() {}
	}
	listener, err := net.Listen("tcp", mapping[:colon])
	must(err)
	port, err := proc.FreePort()
	must(err)
	reachable := slices.Contains(argv, "0.0.0.0")
	for i, word := range argv {
		switch word {
		case "0.0.0.0":
			argv[i] = "127.0.0.1"
		case mapping[colon+1:]:
			argv[i] = strconv.Itoa(port)
		}
	}
	go func() {
		for {
			outer, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(outer, port, reachable)
		}
	}()
	return argv, func() { _ = listener.Close() }
}

func relay(outer net.Conn, port int, reachable bool) {
	defer outer.Close()
	inner, err := net.Dial("tcp", proc.Address(port))
	if err != nil {
		return
	}
	defer inner.Close()
	if reachable {
		go func() { _, _ = io.Copy(inner, outer); _ = inner.Close() }()
		_, _ = io.Copy(outer, inner)
	}
}
