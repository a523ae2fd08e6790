package proc

import (
	"net/netip"
	"slices"

	"github.com/prometheus/procfs"
)

// SocketOwner returns the user of this machine's TCP socket that has an address and is connected to a port. A listener's peer port is 0.
// Only Linux can tell.
func SocketOwner(address netip.AddrPort, peerPort uint16) (uid int, known bool) {
	for _, s := range tcpSockets() {
		ip, _ := netip.AddrFromSlice(s.LocalAddr)
		// A closed socket has no inode, and is listed as root's.
		if s.Inode != 0 && ip.Unmap() == address.Addr().Unmap() && s.LocalPort == uint64(address.Port()) && s.RemPort == uint64(peerPort) {
			return int(s.UID), true
		}
	}
	return 0, false
}

// tcpSockets lists the sockets in /proc. Reading it makes the kernel walk its whole table of connections, which takes milliseconds.
//
//nolint:staticcheck // procfs recommends netlink, which some kernels and sandboxes lack.
func tcpSockets() procfs.NetTCP {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	// A machine may lack either table.
	v4, _ := fs.NetTCP()
	v6, _ := fs.NetTCP6()
	return slices.Concat(v4, v6)
}
