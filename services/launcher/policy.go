package launcher

import (
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/environ"
	"gainsay/internal/base/secret"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
)

// ownVariables hold the log's address and the launcher's credentials. No child process gets them.
var ownVariables = []string{"GAINSAY_NATS*", "GAINSAY_CRED*", "GAINSAY_*KEY*", "NATS_*", "CREDENTIALS_DIRECTORY"}

// policy is what a fleet member's operator lets plans do. A standalone launcher's is nil,
// which allows everything except access to the launcher's own credentials.
type policy struct {
	Member
	// programs are the absolute paths of Allow. A command inside an image is matched against Allow itself.
	programs []string
}

// Check says what is wrong with the member's settings, as Run would.
func (m *Member) Check() error {
	_, err := newPolicy(m)
	return err
}

func newPolicy(m *Member) (*policy, error) {
	if len(m.Allow) == 0 {
		return nil, badinput.Errorf("Name each program that plans may run, such as --allow vllm.", "a launcher in a fleet needs an allow-list")
	}
	p := &policy{Member: *m}
	if err := p.checkPatterns(); err != nil {
		return nil, err
	}
	for _, name := range m.Allow {
		found, err := exec.LookPath(name)
		// A path may name a program that is not installed yet, but a bare name must be found now.
		if strings.Contains(name, "/") {
			found, err = name, nil
		}
		if err != nil && len(p.AllowImages) > 0 {
			continue // It may be in an image.
		}
		if err == nil {
			found, err = filepath.Abs(found)
		}
		if err != nil {
			return nil, badinput.Mark(errors.Wrap(err, "--allow"), "Install it, add its folder to PATH, or give its path.")
		}
		p.programs = append(p.programs, found)
	}
	for _, name := range slices.Concat(m.Secrets, m.AllowEnv) {
		if !argv.IsVariableName(name) {
			return nil, badinput.Errorf("Give the name alone. A secret's value comes from the launcher's environment.", "--secret and --allow-env take a variable's name")
		}
	}
	return p, p.checkSecretNames(m.Secrets)
}

// resolve checks a command, and returns the program to run. For a fleet member that is the path
// that the operator gave, so a plan's author cannot swap a symlink after the check.
func (p *policy) resolve(c command, dir string) (string, error) {
	if err := p.checkValues(c); err != nil {
		return "", err
	}
	word := c.argv[0]
	if p == nil {
		return word, nil
	}
	for _, program := range p.programs {
		if word == filepath.Base(program) || strings.Contains(word, "/") && sameEntry(dir, word, program) {
			return program, nil
		}
	}
	return "", errNotAllowed(word)
}

func errNotAllowed(program string) error {
	return errors.Newf("the program %.300q is not on the allow-list (a launcher permits it with --allow)", program)
}

// checkValues checks a command's secrets and variables.
func (p *policy) checkValues(c command) error {
	if len(c.argv) == 0 {
		return errors.New("the command is empty")
	}
	if err := p.checkSecrets(c.texts()); err != nil || p == nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(c.env)) {
		if !argv.IsVariableName(name) {
			return errors.Newf("%.60q is not a variable's name", name)
		}
		if engine.IsLoaderVariable(name) && !slices.Contains(p.AllowEnv, name) {
			return errors.Newf("the plan sets %s, which can load other code (a launcher permits that with --allow-env %[1]s)", name)
		}
	}
	return nil
}

// sameEntry resolves symlinks in the folders, but compares the files by name. Two links to one file
// count as different programs, because Python finds its packages from the path that it was run by.
func sameEntry(dir, word, program string) bool {
	if !filepath.IsAbs(word) {
		word = filepath.Join(dir, word)
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(word))
	allowed, _ := filepath.EvalSymlinks(filepath.Dir(program))
	return word == program || err == nil && folder == allowed && filepath.Base(word) == filepath.Base(program)
}

func (p *policy) checkSecrets(texts []string) error {
	return p.checkSecretNames(secret.Names(strings.Join(texts, "\n")))
}

func (p *policy) checkSecretNames(names []string) error {
	for _, name := range names {
		if environ.Matches(ownVariables, name) {
			return badinput.Errorf("Keep the server's secret in a variable of another name.", "%s is the launcher's own, and no plan may have it", name)
		}
		if p != nil && !p.offersSecret(name) {
			return errors.Newf("the secret %s is not one that plans may use (a launcher offers it with --secret %[1]s)", name)
		}
	}
	return nil
}

func (p *policy) offersSecret(name string) bool { return p != nil && slices.Contains(p.Secrets, name) }

// withholds reports whether children must not inherit a variable.
func (p *policy) withholds(name string) bool {
	return environ.Matches(ownVariables, name) || p != nil && secret.IsCredential(name) && !p.offersSecret(name)
}
