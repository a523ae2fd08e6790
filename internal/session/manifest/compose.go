package manifest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gainsay/internal/launch/container"
	"gainsay/internal/launch/gpuenv"
)

type composeFile struct {
	Services map[text]*composeService `yaml:"services"`
	Volumes  map[text]composeVolume   `yaml:"volumes,omitempty"`
}

type composeService struct {
	Image       text                   `yaml:"image"`
	Entrypoint  []text                 `yaml:"entrypoint,omitempty"`
	Command     []text                 `yaml:"command,omitempty"`
	Environment map[text]text          `yaml:"environment,omitempty"`
	Ports       []text                 `yaml:"ports,omitempty"`
	Volumes     []any                  `yaml:"volumes,omitempty"`
	Ulimits     map[text]composeLimits `yaml:"ulimits,omitempty"`
	Deploy      struct {
		Resources struct {
			Reservations struct {
				Devices []composeDevice `yaml:"devices"`
			} `yaml:"reservations"`
		} `yaml:"resources"`
	} `yaml:"deploy,omitempty"`
	// Others holds the keys for the `run` flags that have one to themselves.
	Others map[string]any `yaml:",inline"`
}

type composeVolume struct {
	Name text `yaml:"name"`
}

type composeMount struct {
	Type     string `yaml:"type"`
	Source   text   `yaml:"source,omitempty"`
	Target   text   `yaml:"target"`
	ReadOnly bool   `yaml:"read_only,omitempty"`
}

type composeLimits struct {
	Soft int64 `yaml:"soft"`
	Hard int64 `yaml:"hard"`
}

type composeDevice struct {
	Driver string `yaml:"driver"`
	// Count is a number, or all.
	Count        any      `yaml:"count,omitempty"`
	IDs          []text   `yaml:"device_ids,omitempty"`
	Capabilities []string `yaml:"capabilities,flow"`
}

// composeText escapes a value so that Compose expands only its secrets, and fails if one of those is unset.
func composeText(value string) text {
	return interpolated(value, func(name string) string { return "${" + name + ":?}" })
}

// Compose returns a Compose file with a service for each replica on a host. Compose's own replicas would all get the same GPUs.
func (s Source) Compose() (string, error) {
	v, err := s.service(false)
	if err != nil {
		return "", err
	}
	replicas, err := v.sideBySide(s)
	if err != nil {
		return "", err
	}
	file := composeFile{Services: map[text]*composeService{}, Volumes: map[text]composeVolume{}}
	if replicas == nil {
		return v.encode(file.add(v), file)
	}
	var untranslated []string
	for i, r := range replicas {
		s.Port = r.port
		one, err := s.service(false)
		if err != nil {
			return "", err
		}
		one.managed = v.publishOnly(one.managed, one.port)
		one.become(r, "-"+strconv.Itoa(i+1))
		untranslated = file.add(one)
	}
	return v.encode(untranslated, file)
}

// become gives a service a replica's GPUs, and names of its own.
func (v *service) become(r replica, suffix string) {
	v.name += suffix
	for i, o := range v.managed {
		if o.Name == "--name" {
			v.managed[i].Value += suffix
		}
	}
	if v.gpus.ids = r.gpus; len(r.gpus) == 0 {
		return
	}
	gpuenv.Clear(v.env)
	// Such a container sees every device, whatever it is given.
	if v.gpus.vendor == amd || slices.ContainsFunc(v.options, func(o container.Option) bool { return o.Name == "--privileged" && o.Value != "false" }) {
		v.env[gpuenv.Variable(v.gpus.vendor)] = strings.Join(r.gpus, ",")
	}
}

// add adds a service, and returns the options that Compose has no key for.
func (f composeFile) add(v *service) (untranslated []string) {
	c := &composeService{
		Image: composeText(v.image), Entrypoint: each(v.program, composeText), Command: each(v.args, composeText),
		Environment: map[text]text{}, Ulimits: map[text]composeLimits{}, Others: map[string]any{},
	}
	f.Services[text(v.name)] = c
	for _, o := range v.managed {
		if o.Name == "--publish" {
			c.Ports = append(c.Ports, composeText(o.Value))
		} else if container.ComposeValues[o.Name] != "" {
			c.translate(v, o)
		}
	}
	if c.Ports == nil {
		c.Ports = []text{text(container.Mapping{Host: v.outside.Host, Outer: v.outside.Port, Inner: v.port}.String())}
	}
	for name, value := range v.env {
		c.Environment[text(name)] = composeText(value)
	}
	switch g := v.gpus; g.vendor {
	case amd:
		v.options = append(v.options, container.Option{Name: "--device", Value: "/dev/kfd"}, container.Option{Name: "--device", Value: "/dev/dri"})
	case nvidia:
		device := composeDevice{Driver: nvidia, IDs: each(g.ids, composeText), Capabilities: []string{"gpu"}}
		if len(g.ids) == 0 {
			if device.Count = cmp.Or(g.needed, g.count); device.Count == 0 {
				device.Count = "all"
			}
		}
		c.Deploy.Resources.Reservations.Devices = []composeDevice{device}
	}
	for _, o := range v.options {
		if m, isMount := v.mount(o); isMount {
			f.addMount(c, o, m)
		} else if !c.translate(v, o) {
			untranslated = append(untranslated, o.String())
		}
	}
	return untranslated
}

func (f composeFile) addMount(c *composeService, o container.Option, m container.Mount) {
	kind := "bind"
	if !m.Bind {
		if kind = "volume"; m.Source != "" {
			// Without its name, Compose would make a new volume for the project.
			f.Volumes[text(m.Source)] = composeVolume{Name: text(m.Source)}
		}
	}
	if _, rest, found := strings.Cut(o.Value, ":"); found && o.Name == "--volume" {
		c.Volumes = append(c.Volumes, composeText(m.Source+":"+rest))
		return
	}
	c.Volumes = append(c.Volumes, composeMount{Type: kind, Source: composeText(m.Source), Target: composeText(m.Target), ReadOnly: m.ReadOnly})
}

// translate reports whether Compose has a key for the option.
func (c *composeService) translate(v *service, o container.Option) bool {
	if o.Name == "--env-file" {
		o.Value = v.absolute(o.Value)
	}
	switch {
	case container.ComposeValues[o.Name] != "":
		c.Others[container.ComposeValues[o.Name]] = composeText(o.Value)
	case container.ComposeSwitches[o.Name] != "":
		c.Others[container.ComposeSwitches[o.Name]] = o.Value != "false"
	case container.ComposeLists[o.Name] != "":
		if list, _ := c.Others[container.ComposeLists[o.Name]].([]text); !slices.Contains(list, composeText(o.Value)) {
			c.Others[container.ComposeLists[o.Name]] = append(list, composeText(o.Value))
		}
	case o.Name == "--network" && o.Value == "host":
		c.Others["network_mode"], c.Ports = text(o.Value), nil
	case o.Name == "--ulimit":
		name, limits, _ := strings.Cut(o.Value, "=")
		softText, hardText, _ := strings.Cut(limits, ":")
		soft, softErr := strconv.ParseInt(softText, 10, 64)
		hard, hardErr := strconv.ParseInt(cmp.Or(hardText, softText), 10, 64)
		if softErr != nil || hardErr != nil {
			return false
		}
		c.Ulimits[text(name)] = composeLimits{Soft: soft, Hard: hard}
	default:
		return false
	}
	return true
}
