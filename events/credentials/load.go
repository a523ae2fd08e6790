package credentials

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/input"
)

const format = 1

// file is a role's file, which holds all that a client needs but the address.
type file struct {
	Format     int      `json:"gainsay_credentials"`
	Role       Role     `json:"role"`
	Seed       string   `json:"nats_seed"`
	SigningKey string   `json:"signing_key"`
	Trusted    []string `json:"trusted_keys"`
	Authority  string   `json:"ca"`
}

// Credentials are one role's. They are an eventlog.Identity.
type Credentials struct {
	Role  Role
	Key   *Key
	Trust *Trust

	user      nats.Option
	authority *x509.CertPool
}

// Load reads a role's file. No error quotes any of it.
func Load(path string) (*Credentials, error) {
	// If the file's contents were given as its path, "no such file" would print the secret.
	if strings.Contains(path, "nats_seed") {
		return nil, badinput.Errorf("put them in a file, and give its path", "--creds or GAINSAY_CREDS holds credentials, not a path")
	}
	data, err := input.ReadFile(path)
	if err != nil {
		return nil, errors.Wrap(err, "reading the credentials")
	}
	c, err := parse(data)
	return c, badinput.Mark(errors.Wrapf(err, "reading the credentials in %s", path), "give one of the ROLE.creds files that `gainsay credentials` wrote, unchanged")
}

func parse(data []byte) (*Credentials, error) {
	var f file
	if json.Unmarshal(data, &f) != nil || f.Format == 0 {
		return nil, errors.New("it is not a Gainsay credentials file")
	}
	if f.Format != format {
		return nil, errors.Newf("it has format %d, and this version of gainsay knows only %d", f.Format, format)
	}
	if !slices.Contains(Roles(), f.Role) {
		return nil, errors.New("its role is unknown")
	}
	c := &Credentials{Role: f.Role, authority: x509.NewCertPool()}
	pair, err := nkeys.FromSeed([]byte(f.Seed))
	if err != nil {
		return nil, errors.New("its nats_seed is malformed")
	}
	user, err := pair.PublicKey()
	if err != nil {
		return nil, errors.WithStack(err)
	}
	c.user = nats.Nkey(user, pair.Sign)
	if !c.authority.AppendCertsFromPEM([]byte(f.Authority)) {
		return nil, errors.New("its ca holds no certificate")
	}
	if c.Key, err = ParseKey(f.SigningKey); err != nil {
		return nil, err
	}
	if c.Trust, err = ParseTrust(strings.Join(f.Trusted, "\n")); err != nil {
		return nil, errors.Wrap(err, "trusted_keys")
	}
	// Readers would take events signed with such a key for forgeries, and stop their sessions.
	if c.Key.Role() != string(c.Role) || !c.Trust.Has(c.Key.Public()) {
		return nil, errors.Newf("its signing_key is not a trusted key of the %s", c.Role)
	}
	return c, nil
}

// ConnectOptions make a NATS client trust only the fleet's servers, and log in as the role.
func (c *Credentials) ConnectOptions() []nats.Option {
	return []nats.Option{c.user, nats.Secure(&tls.Config{RootCAs: c.authority, MinVersion: tls.VersionTLS13}), nats.CustomInboxPrefix(c.Role.inbox())}
}

// MayWrite returns bad input unless the role appends to the chains of w.
func (c *Credentials) MayWrite(w events.Writer) error {
	if MaySign(string(c.Role), w) {
		return nil
	}
	hint := "give --creds " + Role(w).File()
	if w == events.Operator {
		hint += " or " + Submitter.File()
	}
	return badinput.Errorf(hint, "the %s's credentials cannot write the %s's events", c.Role, w)
}

// MayStore returns bad input unless the server lets the role publish on the subject.
func (c *Credentials) MayStore(subject string) error {
	var files []string
	for _, role := range Roles() {
		if slices.ContainsFunc(role.stores(), func(filter string) bool { return server.SubjectMatchesFilter(subject, filter) }) {
			if role == c.Role {
				return nil
			}
			files = append(files, role.File())
		}
	}
	return badinput.Errorf("that takes --creds "+strings.Join(files, " or "), "the %s's credentials cannot write there", c.Role)
}

// Sign signs a sealed event as the role.
func (c *Credentials) Sign(e *events.Event) error { return c.Key.SignEvent(e) }

// Check returns nil if e carries the signature of its chain's writer.
func (c *Credentials) Check(e *events.Event) error { return c.Trust.Check(e) }
