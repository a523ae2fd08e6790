package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// allowedOnArch holds the older forms of the allowed calls.
var allowedOnArch = []uint32{
	unix.SYS_OPEN, unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_ACCESS, unix.SYS_READLINK,
	unix.SYS_SELECT, unix.SYS_TIME, unix.SYS_ALARM,
}
