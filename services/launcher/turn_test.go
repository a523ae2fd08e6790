package launcher

import (
	"testing"

	"gainsay/internal/dev/testenv"
)

func TestAServerHasOneNameHoweverItsURLIsWritten(t *testing.T) {
	for url, want := range map[string]struct {
		name   string
		isHere bool
	}{
		"http://127.0.0.1:8000/v1":   {"localhost:8000", true},
		"http://[::1]:8000":          {"localhost:8000", true},
		"http://LOCALHOST:8000":      {"localhost:8000", true},
		"http://GPU.example:8000/v1": {"gpu.example:8000", false},
		"https://gpu.example":        {"gpu.example:https", false},
	} {
		name, isHere := locateServer(url)
		testenv.Equal(t, url, name, want.name)
		testenv.Equal(t, url+" is on this machine", isHere, want.isHere)
	}
}
