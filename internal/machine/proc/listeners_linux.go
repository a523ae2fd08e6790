package proc

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"syscall"

	"github.com/cockroachdb/errors"
	"golang.org/x/sys/unix"
)

// listeners returns the sockets that could accept a connection to 127.0.0.1:port.
func listeners(port int) ([]string, error) {
	v4, err4 := askListeners(unix.AF_INET, port)
	v6, err6 := askListeners(unix.AF_INET6, port)
	if err4 != nil || err6 != nil {
		return listenersInProc(port), nil
	}
	return append(v4, v6...), nil
}

// diagSocket is struct inet_diag_sockid of sock_diag(7). Its ports are big-endian.
type diagSocket struct {
	Port, _    [2]byte
	Address, _ [16]byte
	_          [3]uint32
}

// diagRequest is a netlink header and struct inet_diag_req_v2.
type diagRequest struct {
	Header                 unix.NlMsghdr
	Family, Protocol, _, _ uint8
	States                 uint32
	_                      diagSocket
}

// diagReply is struct inet_diag_msg.
type diagReply struct {
	Family, _, _, _ uint8
	Socket          diagSocket
	_               [4]uint32
	Inode           uint32
}

func (r diagReply) accepts(port int) bool {
	address := netip.AddrFrom16(r.Socket.Address).Unmap()
	if r.Family == unix.AF_INET {
		address = netip.AddrFrom4([4]byte(r.Socket.Address[:4]))
	}
	reached := address.IsUnspecified() || address == netip.AddrFrom4([4]byte{127, 0, 0, 1})
	return reached && int(binary.BigEndian.Uint16(r.Socket.Port[:])) == port
}

// askListeners asks the kernel for the listening sockets of one address family.
func askListeners(family uint8, port int) (sockets []string, err error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	request := diagRequest{Family: family, Protocol: unix.IPPROTO_TCP, States: 1 << unix.BPF_TCP_LISTEN}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP}
	message, _ := binary.Append(nil, binary.NativeEndian, request) // It has a fixed size, so it always encodes.
	if _, err := unix.Write(fd, message); err != nil {
		return nil, err
	}
	const largestReply = 32 << 10
	for buffer := make([]byte, largestReply); ; {
		n, err := unix.Read(fd, buffer)
		if err != nil {
			return nil, err
		}
		replies, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return nil, err
		}
		for _, m := range replies {
			if m.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
				return sockets, endOfDump(m)
			}
			var reply diagReply
			if _, err := binary.Decode(m.Data, binary.NativeEndian, &reply); err != nil {
				return nil, err
			}
			if reply.accepts(port) {
				sockets = append(sockets, fmt.Sprintf("socket:[%d]", reply.Inode))
			}
		}
	}
}

// endOfDump returns nil if the last message of a reply carries no error number.
func endOfDump(m syscall.NetlinkMessage) error {
	var number int32
	if _, err := binary.Decode(m.Data, binary.NativeEndian, &number); err != nil || number != 0 || m.Header.Type != unix.NLMSG_DONE {
		return errors.Newf("the kernel did not list its sockets (error %d)", -number)
	}
	return nil
}

// listenersInProc is for a kernel that has no sock_diag(7).
func listenersInProc(port int) (sockets []string) {
	for _, s := range tcpSockets() {
		reached := s.LocalAddr.IsUnspecified() || s.LocalAddr.Equal(net.IPv4(127, 0, 0, 1))
		if s.St == unix.BPF_TCP_LISTEN && reached && int(s.LocalPort) == port {
			sockets = append(sockets, fmt.Sprintf("socket:[%d]", s.Inode))
		}
	}
	return sockets
}
