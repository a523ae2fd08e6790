package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/secret"
	"gainsay/internal/launch/container"
	"gainsay/internal/launch/gpuenv"
	"gainsay/internal/launch/recipe"
)

// unit is a systemd service that is being written.
type unit struct {
	*service
	// replicas is nil for a plain unit. Otherwise the unit is a template, whose instances are named by their ports.
	replicas []replica
	// marks are texts that stand for the instance's port and GPUs until a value has been quoted.
	portMark, gpusMark string
	// oneFlagPerGPU says that the GPUs are a list of words, and not of numbers with commas between.
	oneFlagPerGPU bool
	settings      []string
}

func (u *unit) set(key string, values ...string) {
	u.settings = append(u.settings, key+"="+strings.Join(values, " "))
}

// Systemd returns a service unit, or a template for one when the host runs several replicas.
func (s Source) Systemd() (string, error) {
	e, at, err := s.deploy()
	if err != nil {
		return "", err
	}
	u := &unit{service: s.newService(e, at)}
	u.env = maps.Clone(at.Launch.Env)
	if c := at.Launch.Container; c != nil {
		if u.options, err = container.Options(c.RunArgs); err != nil {
			return "", err
		}
	}
	u.takeGPUs(s, e)
	u.takeSize(s.Size)
	if u.replicas, err = u.sideBySide(s); err != nil {
		return "", err
	}
	words, env, err := u.command(s, at)
	if err != nil {
		return "", err
	}
	if err := u.setUser(s); err != nil {
		return "", err
	}
	u.setCommand(s, words, env)
	file, instances, description := u.name+".service", u.name, u.name
	if u.replicas != nil {
		file, instances, description = u.name+"@.service", "", u.name+" on port %i"
		for _, r := range u.replicas {
			instances += fmt.Sprintf(" %s@%d", u.name, r.port)
		}
	}
	u.notef("save this as /etc/systemd/system/%s, then run: systemctl daemon-reload && systemctl enable --now %s", file, strings.TrimSpace(instances))
	return u.comments() + fmt.Sprintf(unitFrame, description, strings.Join(u.settings, "\n"), u.name), nil
}

// A GPU server holds many sockets and pins memory, and systemd's default limits are lower than a login shell's.
const unitFrame = `[Unit]
Description=%s
Wants=network-online.target
After=network-online.target docker.service

[Service]
Type=exec
%s
SyslogIdentifier=%s
Restart=always
RestartSec=5
LimitNOFILE=65536:524288
LimitMEMLOCK=infinity

[Install]
WantedBy=multi-user.target
`

// command returns the words and variables that start the server. In a template they hold the marks.
func (u *unit) command(s Source, at recipe.Deployment) (words []string, env map[string]string, err error) {
	place := recipe.Portable(s.Started)
	if u.replicas != nil {
		// Any two numbers will do that the launch does not have already.
		taken, mark := fmt.Sprint(at.Launch.Argv, at.Launch.EnvArgs, at.Launch.Env, u.options, place.Image, s.Image, s.Plan.Server.Baseline.Container, s.Host), 60000
		for strings.Contains(taken, strconv.Itoa(mark)) || strings.Contains(taken, strconv.Itoa(mark+1)) {
			mark++
		}
		u.portMark, u.gpusMark, s.Port = strconv.Itoa(mark), strconv.Itoa(mark+1), mark
		if _, at, err = s.deploy(); err != nil {
			return nil, nil, err
		}
		if len(u.replicas[0].gpus) > 0 {
			place.Vendor, place.Only, place.Devices = u.gpus.vendor, true, []container.Device{{ID: u.gpusMark, Ordinal: mark + 1}}
			gpuenv.Clear(at.Launch.Env)
			if at.Launch.Container == nil {
				at.Launch.Env[gpuenv.Variable(u.gpus.vendor)] = u.gpusMark
			}
		}
	}
	if c := at.Launch.Container; c != nil {
		place.Image, c.Image = cmp.Or(s.Image, place.Image), cmp.Or(s.Image, c.Image)
		if c.Managed, err = u.supervised(c.Managed, at.Port); err != nil {
			return nil, nil, err
		}
	}
	words, env, err = at.Command(s.Plan.Server, place)
	if i := slices.Index(words, cdiPrefix+u.gpusMark); i > 0 && u.replicas != nil {
		words, u.oneFlagPerGPU = slices.Replace(words, i-1, i+1, u.gpusMark), true
	}
	return words, env, err
}

const cdiPrefix = "nvidia.com/gpu="

// supervised keeps the flags that name and publish a container. Detaching and restarting it is left to systemd.
func (u *unit) supervised(managed []string, port int) ([]string, error) {
	options, err := container.Options(managed)
	if u.replicas != nil {
		options = u.publishOnly(options, port)
	}
	var words []string
	for _, o := range options {
		switch {
		case o.Name == "--name" && u.replicas != nil:
			words = append(words, "--rm", "--name", o.Value+"-"+u.portMark)
		case o.Name == "--name":
			words = append(words, "--rm", "--name", o.Value)
		case o.Name == "--publish" || o.Name == "--publish-all":
			words = append(words, o.Words...)
		}
	}
	return words, err
}

var userName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)

// setUser runs the server as the user whose home holds the models, in the folder that its relative paths start at.
func (u *unit) setUser(s Source) error {
	if userName.MatchString(s.User) {
		u.set("User", s.User)
	} else {
		u.set("User", "nobody")
		u.notef("set User to the account that can read the model")
	}
	if u.dir == "" || !recipe.MayReadFolder(s.Plan, s.Launch) {
		return nil
	}
	// This setting takes no quotes. A final slash protects a space or a backslash at the end.
	if strings.ContainsFunc(u.dir, unicode.IsControl) || !utf8.ValidString(u.dir) {
		return badinput.Errorf("Use the format sh.", "a systemd unit cannot name the folder %q", u.dir)
	}
	dir := strings.ReplaceAll(u.dir, "%", "%%")
	if strings.TrimRight(dir, ` \`) != dir {
		dir += "/"
	}
	u.set("WorkingDirectory", dir)
	return nil
}

func (u *unit) setCommand(s Source, words []string, env map[string]string) {
	words, secrets := slices.Clone(words), secret.Names(strings.Join(slices.AppendSeq(slices.Clone(words), maps.Values(env)), " "))
	inContainer := s.Launch.Container != nil
	words[0] = u.locate(s, words[0], env)
	// Environment= expands no variable, so env(1) sets those that are made of others.
	var composed []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		before, key, after, isSecret := secret.Cut(env[name])
		switch {
		case isSecret && key == name && before+after == "":
		case isSecret || u.replicas != nil && env[name] == u.gpusMark:
			composed = append(composed, name+"="+env[name])
		default:
			u.set("Environment", u.fill(quoted(name+"="+env[name])))
		}
	}
	for _, name := range s.Launch.Unset {
		if _, set := env[name]; !set {
			u.set("UnsetEnvironment", quoted(name))
		}
	}
	u.setGPUs()
	u.setSecrets(secrets)
	var line []string
	if len(composed) > 0 || !plainProgram.MatchString(words[0]) {
		line = append(line, "/usr/bin/env")
	}
	for _, word := range slices.Concat(composed, words) {
		line = append(line, u.argument(word))
	}
	if inContainer {
		// A container outlives a client that is killed, so it is removed by its id.
		u.set("RuntimeDirectory", "%N")
		afterRun := len(line) - len(words) + 2
		line = slices.Insert(line, afterRun, "--cidfile", "%t/%N/id")
		u.set("ExecStopPost", `-/bin/sh -c 'exec "$$0" rm --force "$$(cat "$$1")" 2>/dev/null'`, u.argument(words[0]), "%t/%N/id")
	}
	u.set("ExecStart", line...)
}

// plainProgram matches the paths that systemd takes as the first word of a command.
var plainProgram = regexp.MustCompile(`^/[\w./+-]+$`)

// systemPath is the PATH that systemd gives a service.
const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// locate returns the program's absolute path. It adds the folder of a program such as one in a virtual environment to the
// service's PATH, since an engine starts the tools that are installed beside it.
func (u *unit) locate(s Source, program string, env map[string]string) string {
	_, ownPath := env["PATH"]
	switch {
	case len(secret.Names(program)) > 0:
		return program
	case strings.Contains(program, "/"):
		return u.absolute(program)
	case ownPath:
		return program
	}
	found, err := s.LookPath(program)
	if err != nil || !path.IsAbs(found) {
		u.notef("%s is not on this shell's PATH, so give its absolute path in ExecStart unless it is installed for the whole system", program)
		return program
	}
	if dir := path.Dir(found); !slices.Contains(strings.Split(systemPath, ":"), dir) {
		env["PATH"] = dir + ":" + systemPath
	}
	return found
}

// setGPUs lists each instance's GPUs under its port, and stops an instance that has none.
func (u *unit) setGPUs() {
	if u.replicas == nil || len(u.replicas[0].gpus) == 0 {
		return
	}
	for _, r := range u.replicas {
		list := strings.Join(r.gpus, ",")
		if u.oneFlagPerGPU {
			list = "--device=" + cdiPrefix + strings.Join(r.gpus, " --device="+cdiPrefix)
		}
		u.set("Environment", quoted(fmt.Sprintf("GPUS_%d=%s", r.port, list)))
	}
	u.require("GPUS_%i")
}

func (u *unit) setSecrets(names []string) {
	if slices.Sort(names); len(names) == 0 {
		return
	}
	names = slices.Compact(names)
	file := "/etc/" + u.name + ".env"
	u.notef("first write %s=... to %s, one a line, and let only root read it", strings.Join(names, "=..., "), file)
	u.set("EnvironmentFile", file)
	u.require(names...)
}

// require fails the start if a variable is empty. systemd would go on without it, and so could serve with no API key.
func (u *unit) require(names ...string) {
	u.set("ExecStartPre", `/bin/sh -c ': "$${`+strings.Join(names, `:?}" "$${`)+`:?}"'`)
}

// argument writes one word of a command, in which systemd expands variables as well as specifiers.
func (u *unit) argument(word string) string {
	if u.oneFlagPerGPU && word == u.gpusMark {
		return "$GPUS_%i"
	}
	return u.fill(quoted(string(interpolated(word, func(name string) string { return "${" + name + "}" }))))
}

// fill replaces the marks in a value that has been quoted.
func (u *unit) fill(value string) string {
	if u.replicas == nil {
		return value
	}
	return strings.NewReplacer(u.portMark, "%i", u.gpusMark, "${GPUS_%i}").Replace(value)
}

var bareWord = regexp.MustCompile(`^[\w./:=,@+${}-]+$`)

// quoted writes a value as one word in which no specifier is expanded.
func quoted(value string) string {
	if bareWord.MatchString(value) {
		return value
	}
	// systemd reads the escapes that Go writes.
	return strings.ReplaceAll(strconv.Quote(value), "%", "%%")
}
