package plan

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
)

// Proposal holds variants to add to a running session.
type Proposal struct {
	Variants []events.Variant
	// Notes tell what was ignored or changed.
	Notes []string
}

// proposalFile is a proposal as it is written.
type proposalFile struct {
	Variants []Variant `json:"variants"`
}

// ParseProposal reads one variant, a list of them, or a mapping with the key variants, and
// resolves them as the session's own plan would have. taken says which names are in use.
func ParseProposal(text []byte, name string, session *events.Plan, taken func(string) bool, options Options) (*Proposal, error) {
	r, err := newResolver(session.Dir, options)
	if err != nil {
		return nil, err
	}
	if session.Server.IsRunning() {
		return nil, badinput.Errorf("Compare the other server in a session of its own.", "a proposal is launched, and this session's servers were already running")
	}
	if r.engine, err = engine.Get(session.Server.Baseline.Engine); err != nil {
		return nil, err
	}
	r.Plan = *session
	r.Plan.Variants, r.Plan.Notes = nil, []string{}
	lines := keyLines{}
	root, err := parseYAML(string(text))
	if err == nil {
		err = r.proposal(root, taken, lines)
	}
	if err != nil {
		return nil, lines.locate(name, err)
	}
	return &Proposal{r.Plan.Variants, r.Plan.Notes}, nil
}

func (r *resolver) proposal(root *node, taken func(string) bool, lines keyLines) error {
	hasKey := func(n *node, key string) bool {
		return slices.ContainsFunc(n.keys, func(k *node) bool { return k.text == key })
	}
	if err := r.refusePlanKeys(root); err != nil {
		return err
	}
	if !hasKey(root, "variants") {
		items := root
		if root.kind == mapping {
			items = &node{kind: list, line: root.line, items: []*node{root}}
		}
		root = &node{kind: mapping, line: root.line, keys: []*node{{kind: scalar, line: root.line, text: "variants"}}, items: []*node{items}}
	}
	for _, variants := range root.items {
		for _, v := range variants.items {
			if err := r.refusePlanKeys(v); err != nil {
				return err
			}
		}
	}
	var f proposalFile
	if err := lines.decode("", root, reflect.ValueOf(&f).Elem()); err != nil {
		return err
	}
	if n := len(f.Variants); n == 0 || n > events.MaxProposed {
		return atKey("variants", `Write, for example: [{"name": "fp8-kv", "extra_args": "--kv-cache-dtype fp8"}]`, "a proposal holds from 1 to %d variants, not %d", events.MaxProposed, n)
	}
	if err := check("", reflect.ValueOf(f)); err != nil {
		return err
	}
	if err := r.variants(f.Variants, true, lines); err != nil {
		return err
	}
	for i, v := range r.Plan.Variants {
		key := fmt.Sprintf("variants[%d]", i)
		if taken(v.Name) {
			return atKey(key+".name", "Give it a name of its own. 'gainsay show' lists those in use.", "the session already has a variant named %q", v.Name)
		}
		if err := r.refuseScriptChanges(key, v); err != nil {
			return err
		}
	}
	return nil
}

// checkAllowed checks the entries of allow_in_proposals. The words command and container have the form of a variable's name.
func checkAllowed(entries []string) error {
	for i, entry := range entries {
		if !argv.IsVariableName(entry) && (!argv.IsFlag(entry) || strings.Contains(entry, "=")) {
			return atKey(fmt.Sprintf("allow_in_proposals[%d]", i), "Write, for example: allow_in_proposals: [command, container, LD_PRELOAD, --trust-remote-code]",
				"%q is not command, container, or the name of a flag or a variable", safeName(entry))
		}
	}
	return nil
}

// refusePlanKeys refuses keys that only a plan may set. It also drops accuracy_baseline, since only a measured baseline
// counts.
func (r *resolver) refusePlanKeys(n *node) error {
	for i := len(n.keys) - 1; i >= 0; i-- {
		switch key := n.keys[i]; key.text {
		case "accuracy_baseline":
			r.notef("accuracy_baseline is ignored: variants are held only against the baseline's own measured answers")
			n.keys, n.items = slices.Delete(slices.Clone(n.keys), i, i+1), slices.Delete(slices.Clone(n.items), i, i+1)
		case "workload", "grading", "accuracy", "server", "search", "sweep", "budget", "seed", "await_proposals", "allow_in_proposals":
			return atLine(key.line, "Remove the key. To measure or judge in another way, start another session.",
				"a proposal cannot change %s, which was fixed when the session started", key.text)
		}
	}
	return nil
}

// refuseScriptChanges stops a proposal from changing a script's load or accuracy check. A script is both the server and the
// benchmark, so a variant could otherwise win by measuring something easier.
func (r *resolver) refuseScriptChanges(key string, v events.Variant) error {
	const hint = "Propose flags and engine variables only, or start another session."
	if r.engine.Name != engine.Script {
		return nil
	}
	if v.Command != nil {
		return atKey(key+".command", hint, "a proposal cannot replace the script, which holds the session's workload and its quality_gate")
	}
	for _, name := range append(slices.Sorted(maps.Keys(v.ExtraEnvs)), v.UnsetEnvs...) {
		if recipe.SetsScriptLoad(name) {
			return atKey(key, hint, "a proposal cannot change %s, which belongs to the script's workload", name)
		}
	}
	return nil
}
