package credentials_test

import (
	"strings"
	"testing"

	"gainsay/events/credentials"
)

func FuzzKeysReadBackAndAreNeverQuoted(f *testing.F) {
	private, public := credentials.GenerateKey("gate")
	f.Add(private)
	f.Add("# ours\n" + public + "\n\n" + public)
	f.Fuzz(func(t *testing.T, text string) {
		key, errKey := credentials.ParseKey(text)
		if errKey == nil && !strings.HasPrefix(key.Public(), key.Name()) {
			t.Errorf("the public key is %q", key.Public())
		}
		trust, errTrust := credentials.ParseTrust(text)
		if errTrust == nil {
			if again, err := credentials.ParseTrust(trust.String()); err != nil || again.String() != trust.String() {
				t.Errorf("%q does not read back: %v", trust, err)
			}
		}
		for _, err := range []error{errKey, errTrust} {
			if err != nil && len(text) >= len(private) && strings.Contains(err.Error(), text[len(text)-40:]) {
				t.Errorf("quoted: %v", err)
			}
		}
	})
}
