package credentials

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"golang.org/x/mod/sumdb/note"

	"gainsay/events"
)

const (
	namePrefix = "gainsay-"
	// domain is prefixed to an event before it is signed. A checkpoint note cannot contain its NUL
	// byte, so a note's signature is never valid for an event, nor the other way round.
	domain    = "gainsay event\x00"
	hashBytes = 4
)

// GenerateKey returns a new private key for a role, and its public key.
func GenerateKey(role string) (private, public string) {
	private, public, _ = note.GenerateKey(rand.Reader, namePrefix+role) // It fails only if its reader does, and crypto/rand cannot.
	return private, public
}

// MaySign reports whether a role's signature is valid on the chains of a writer.
func MaySign(role string, w events.Writer) bool {
	return role == string(w) || Role(role) == Submitter && w == events.Operator
}

// Key is a role's private key. It signs notes as well as events.
type Key struct {
	note.Signer
	public string
}

// ParseKey reads a private key. Its error quotes nothing of the text.
func ParseKey(private string) (*Key, error) {
	signer, err := note.NewSigner(private)
	if err != nil {
		return nil, errors.New("the signing key is malformed")
	}
	// The signer has checked the form: PRIVATE+KEY+name+hash+base64(algorithm, seed).
	seed, _ := base64.StdEncoding.DecodeString(strings.SplitN(private, "+", 5)[4])
	public, err := note.NewEd25519VerifierKey(signer.Name(), ed25519.NewKeyFromSeed(seed[1:]).Public().(ed25519.PublicKey))
	return &Key{signer, public}, errors.WithStack(err)
}

// Public returns the key that checks k's signatures, as [ParseTrust] reads it.
func (k *Key) Public() string { return k.public }

// Role returns the role that the key is named for.
func (k *Key) Role() string { return roleOf(k.Name()) }

func roleOf(keyName string) string { return strings.TrimPrefix(keyName, namePrefix) }

// SignEvent signs a sealed event, which changes its Raw and Hash.
func (k *Key) SignEvent(e *events.Event) error {
	_, covered := e.Signature()
	signature, err := k.Sign(append([]byte(domain), covered...))
	if err != nil {
		return errors.Wrapf(err, "signing event %s", e.ID)
	}
	e.SetSignature(base64.StdEncoding.EncodeToString(append(binary.BigEndian.AppendUint32(nil, k.KeyHash()), signature...)))
	return nil
}

// Trust is the public keys that a reader accepts. A role may have several.
type Trust struct {
	lines []string
	keys  []note.Verifier
}

// ParseTrust reads public keys, one a line. Blank lines, repeats and # comments are skipped.
func ParseTrust(text string) (*Trust, error) {
	t := &Trust{}
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' || slices.Contains(t.lines, line) {
			continue
		}
		key, err := note.NewVerifier(line)
		if err != nil || !strings.HasPrefix(key.Name(), namePrefix) {
			// The line is not quoted: it may be a private key.
			return nil, errors.Newf("line %d is not a public key of the form %sROLE+HASH+KEY", i+1, namePrefix)
		}
		t.lines, t.keys = append(t.lines, line), append(t.keys, key)
	}
	if len(t.keys) == 0 {
		return nil, errors.New("there is no public key")
	}
	return t, nil
}

// String returns the keys as [ParseTrust] reads them.
func (t *Trust) String() string { return strings.Join(t.lines, "\n") + "\n" }

// Has reports whether a public key is trusted.
func (t *Trust) Has(public string) bool { return slices.Contains(t.lines, public) }

// Covers reports whether some trusted key may sign the chains of a writer.
func (t *Trust) Covers(w events.Writer) bool {
	return slices.ContainsFunc(t.keys, func(key note.Verifier) bool { return MaySign(roleOf(key.Name()), w) })
}

// Check returns nil if e was signed, as it is stored, by a trusted key of its
// chain's writer. Its error names the event.
func (t *Trust) Check(e *events.Event) error {
	if problem := t.problem(e); problem != "" {
		return errors.Newf("event %.64q (%.64q) %s", e.ID, e.Type, problem)
	}
	return nil
}

func (t *Trust) problem(e *events.Event) string {
	text, covered := e.Signature()
	if text == "" {
		return "is not signed"
	}
	// Only canonical base64 is accepted, or anyone could change an event's hash and keep its signature valid.
	signature, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(signature) != hashBytes+ed25519.SignatureSize || base64.StdEncoding.EncodeToString(signature) != text {
		return "has a malformed signature"
	}
	problem := "is signed by a key that is not trusted"
	for _, key := range t.keys {
		if key.KeyHash() != binary.BigEndian.Uint32(signature) {
			continue
		}
		switch role := roleOf(key.Name()); {
		case !key.Verify(append([]byte(domain), covered...), signature[hashBytes:]):
			problem = "does not match its signature"
		case !MaySign(role, e.Chain.Writer):
			problem = "is signed by the " + role + ", who does not write that chain"
		default:
			return ""
		}
	}
	return problem
}
