package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gainsay/internal/base/secret"
	"gainsay/internal/launch/container"
	"gainsay/internal/launch/gpuenv"
)

// Kubernetes returns a Deployment and its Service.
func (s Source) Kubernetes() (string, error) {
	v, err := s.service(true)
	if err != nil {
		return "", err
	}
	pod := podSpec{Containers: []podContainer{{Name: "server", Image: text(v.image), Ports: []containerPort{{Name: portName, Number: v.port}}}}}
	c := &pod.Containers[0]
	if c.ReadinessProbe.TCPSocket = (&probeTarget{Port: portName}); v.healthPath != "" {
		c.ReadinessProbe = probe{HTTPGet: &probeTarget{Path: v.healthPath, Port: portName}}
	}
	c.Resources.Limits = map[string]text{}
	c.takeGPUs(v)
	c.takeCommand(v)
	var untranslated []string
	for _, o := range v.options {
		if m, isMount := v.mount(o); isMount && len(secret.Names(o.Value)) == 0 {
			pod.addMount(v, m)
		} else if !pod.translate(o) {
			untranslated = append(untranslated, o.String())
		}
	}
	name, labels := metadata{Name: text(v.name)}, map[string]text{"app": text(v.name)}
	var deployment deploymentSpec
	// An update that started a new pod before it stopped an old one would wait for spare GPUs.
	deployment.Replicas, deployment.Strategy.Type, deployment.Selector.MatchLabels = cmp.Or(s.Replicas, s.Size.Replicas, 1), "Recreate", labels
	if deployment.Replicas > 1 {
		deployment.Strategy.Type, deployment.Strategy.RollingUpdate = "RollingUpdate", &rollingUpdate{MaxUnavailable: 1}
	}
	deployment.Template.Metadata.Labels, deployment.Template.Spec = labels, pod
	return v.encode(untranslated,
		object[deploymentSpec]{APIVersion: "apps/v1", Kind: "Deployment", Metadata: name, Spec: deployment},
		object[serviceSpec]{APIVersion: "v1", Kind: "Service", Metadata: name, Spec: serviceSpec{
			Selector: labels, Ports: []servicePort{{Name: portName, Port: v.outside.Port, TargetPort: portName}},
		}})
}

const portName = "http"

func (c *podContainer) takeGPUs(v *service) {
	g := v.gpus
	if g.vendor == "" {
		return
	}
	// The cluster chooses the devices, so a list of the host's devices only says how many are needed.
	g.count = cmp.Or(len(gpuenv.Chosen(v.env)), g.count)
	gpuenv.Clear(v.env)
	if g.count = cmp.Or(g.needed, g.count); g.count == 0 {
		g.count = max(g.onHost, 1)
		v.notef("the launch could use every GPU of its host: check that it needs %d", g.count)
	}
	c.Resources.Limits[g.vendor+".com/gpu"] = text(strconv.Itoa(g.count))
}

// takeCommand fills in the arguments and variables. A secret inside longer text gets a variable of its own, which has
// to come before the variables that refer to it.
func (c *podContainer) takeCommand(v *service) {
	var secrets []string
	fromSecret := func(name, key string) variable {
		if !slices.Contains(secrets, key) {
			secrets = append(secrets, key)
		}
		return variable{Name: text(name), ValueFrom: &variableSource{SecretKeyRef: secretKey{Name: text(v.name), Key: text(key)}}}
	}
	write := func(value string) text {
		return interpolated(value, func(key string) string {
			name := container.SecretCarrier + key
			if !slices.ContainsFunc(c.Env, func(e variable) bool { return e.Name == text(name) }) {
				c.Env = append(c.Env, fromSecret(name, key))
			}
			return "$(" + name + ")"
		})
	}
	c.Command, c.Args = each(v.program, write), each(v.args, write)
	for _, name := range slices.Sorted(maps.Keys(v.env)) {
		var next variable
		if before, key, after, found := secret.Cut(v.env[name]); found && before+after == "" {
			next = fromSecret(name, key)
		} else {
			next = variable{Name: text(name), Value: new(write(v.env[name]))}
		}
		c.Env = append(c.Env, next)
	}
	if len(secrets) > 0 {
		create := "kubectl create secret generic " + v.name
		for _, key := range secrets {
			create += fmt.Sprintf(` --from-literal=%s="$%[1]s"`, key)
		}
		v.notef("first create its secret: %s", create)
	}
}

func (p *podSpec) addMount(v *service, m container.Mount) {
	vol := volume{Name: fmt.Sprint("volume-", len(p.Volumes)+1)}
	switch {
	case m.Bind:
		vol.HostPath = &hostPath{Path: text(m.Source)}
		v.notef("each hostPath must exist on the node that the pod runs on")
	case m.Source != "":
		vol.Claim = &claim{Name: text(label(m.Source))}
		v.notef("a named volume has become the claim %s, which must exist", vol.Claim.Name)
	default:
		vol.EmptyDir = &emptyDir{}
	}
	p.add(vol, m)
}

func (p *podSpec) add(vol volume, m container.Mount) {
	p.Volumes = append(p.Volumes, vol)
	p.Containers[0].VolumeMounts = append(p.Containers[0].VolumeMounts, volumeMount{Name: vol.Name, Path: text(m.Target), ReadOnly: m.ReadOnly})
}

// sharedMemory returns the pod's /dev/shm, which it gets on first use.
func (p *podSpec) sharedMemory() *emptyDir {
	const name = "shm"
	if i := slices.IndexFunc(p.Volumes, func(vol volume) bool { return vol.Name == name }); i >= 0 {
		return p.Volumes[i].EmptyDir
	}
	memory := &emptyDir{Medium: "Memory"}
	p.add(volume{Name: name, EmptyDir: memory}, container.Mount{Target: "/dev/shm"})
	return memory
}

var (
	size      = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?) ?(?:([KMGT])I?)?B?$`)
	decimal   = regexp.MustCompile(`^[0-9]+(?:\.[0-9]+)?$`)
	numericID = regexp.MustCompile(`^([0-9]{1,9})(?::([0-9]{1,9}))?$`)
)

// quantity turns a Docker size, whose units are all binary, into a Kubernetes quantity. It returns "" for anything
// else.
func quantity(value string) text {
	m := size.FindStringSubmatch(strings.ToUpper(value))
	switch {
	case m == nil:
		return ""
	case m[2] == "":
		return text(m[1])
	}
	return text(m[1] + m[2] + "i")
}

// translate adds a `docker run` option to the pod. It reports false if the pod needs the option and has no way to
// express it.
func (p *podSpec) translate(o container.Option) bool {
	c := &p.Containers[0]
	security := &c.SecurityContext
	switch {
	case len(secret.Names(o.Value)) > 0:
		return false
	case o.Name == "--ipc" && o.Value == "host":
		p.sharedMemory()
	case o.Name == "--shm-size" && quantity(o.Value) != "":
		p.sharedMemory().SizeLimit = quantity(o.Value)
	case o.Name == "--memory" && quantity(o.Value) != "":
		c.Resources.Limits["memory"] = quantity(o.Value)
	case o.Name == "--cpus" && decimal.MatchString(o.Value):
		c.Resources.Limits["cpu"] = text(o.Value)
	case o.Name == "--workdir":
		c.WorkingDir = text(o.Value)
	case o.Name == "--privileged":
		security.Privileged = o.Value != "false"
	case o.Name == "--read-only":
		security.ReadOnlyRoot = o.Value != "false"
	case o.Name == "--cap-add":
		security.Capabilities.Add = append(security.Capabilities.Add, capability(o.Value))
	case o.Name == "--cap-drop":
		security.Capabilities.Drop = append(security.Capabilities.Drop, capability(o.Value))
	case o.Name == "--user" && numericID.MatchString(o.Value):
		ids := numericID.FindStringSubmatch(o.Value)
		user, _ := strconv.Atoi(ids[1]) // they are digits
		group, _ := strconv.Atoi(cmp.Or(ids[2], "-1"))
		if security.User = &user; group >= 0 {
			security.Group = &group
		}
	default:
		return false
	}
	return true
}

func capability(name string) text { return text(strings.TrimPrefix(strings.ToUpper(name), "CAP_")) }
