package proc

import (
	"net"
	"os"
	"testing"

	"gainsay/internal/dev/testenv"
)

func TestSocketOwnerKnowsOnlyOpenSockets(t *testing.T) {
	listener := testenv.Must(net.Listen("tcp", Address(0)))
	defer listener.Close()
	server := listener.Addr().(*net.TCPAddr).AddrPort()
	conn := testenv.Must(net.Dial("tcp", server.String()))
	client := conn.LocalAddr().(*net.TCPAddr).AddrPort()

	if uid, known := SocketOwner(client, server.Port()); !known || uid != os.Geteuid() {
		t.Errorf("the client's owner is %d (known: %t), want %d", uid, known, os.Geteuid())
	}
	_, known := SocketOwner(server, 0)
	testenv.Equal(t, "the listener's owner is known", known, true)
	testenv.Check(t, conn.Close())
	_, known = SocketOwner(client, server.Port())
	testenv.Equal(t, "a closed socket's owner is known", known, false)
}
