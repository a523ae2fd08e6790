package bundle

import (
	"archive/tar"
	"bytes"
	"testing"

	"gainsay/events"
	"gainsay/internal/audit/verify"
	"gainsay/internal/base/badinput"
)

// Without a signing key, no file can be a bundle that verifies.
func FuzzAnyFileIsRefusedOrFailsToVerify(f *testing.F) {
	var seed bytes.Buffer
	w := tar.NewWriter(&seed)
	for _, name := range []string{checkpointName, eventsName} {
		_ = w.WriteHeader(&tar.Header{Name: name, Size: 3})
		_, _ = w.Write([]byte("{}\n"))
	}
	_ = w.Close()
	f.Add(seed.Bytes())
	f.Add(zipped(seed.Bytes()))
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := open(t, data)
		if err == nil {
			err = b.Events(t.Context(), func(*events.Event) error { return nil })
			if report, err := b.Verify(t.Context(), verify.Options{}); err == nil && report.OK {
				t.Error("it verifies")
			}
		}
		if err != nil && !badinput.Is(err) {
			t.Error(err)
		}
	})
}
