package proc

import (
	"net"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"gainsay/internal/dev/testenv"
)

func TestTheKernelAndProcListTheSameListeners(t *testing.T) {
	for address, want := range map[string]int{"127.0.0.1:0": 1, "127.0.0.2:0": 0} {
		listener := testenv.Must(net.Listen("tcp", address))
		defer listener.Close()
		port := listener.Addr().(*net.TCPAddr).Port
		asked, err := askListeners(unix.AF_INET, port)
		if err != nil {
			testenv.Missing(t, "sock_diag")
		}
		if read := listenersInProc(port); len(asked) < want || !slices.Equal(asked, read) {
			t.Errorf("on %s the kernel lists %q, and /proc %q", address, asked, read)
		}
	}
}
