//go:build amd64 || arm64

package sandbox

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"
)

// allowed is what a computation needs, and importing a module for it. Nothing
// here makes a process, thread, socket, pipe or shared memory object, sends a
// signal, or changes a limit or a file's metadata.
var allowed = []uint32{
	unix.SYS_SETITIMER, unix.SYS_GETITIMER,
	unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE, unix.SYS_BRK,
	unix.SYS_OPENAT, unix.SYS_CLOSE, unix.SYS_READ, unix.SYS_READV, unix.SYS_PREAD64, unix.SYS_LSEEK,
	unix.SYS_WRITE, unix.SYS_WRITEV,
	unix.SYS_FSTAT, unix.SYS_NEWFSTATAT, unix.SYS_STATX, unix.SYS_FACCESSAT, unix.SYS_READLINKAT,
	unix.SYS_GETDENTS64, unix.SYS_GETCWD,
	unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_SIGALTSTACK, unix.SYS_RESTART_SYSCALL,
	unix.SYS_CLOCK_GETTIME, unix.SYS_CLOCK_GETRES, unix.SYS_GETTIMEOFDAY, unix.SYS_TIMES, unix.SYS_GETRUSAGE,
	unix.SYS_CLOCK_NANOSLEEP, unix.SYS_NANOSLEEP, unix.SYS_PSELECT6, unix.SYS_FUTEX, unix.SYS_SCHED_YIELD,
	unix.SYS_GETPID, unix.SYS_GETPPID, unix.SYS_GETTID, unix.SYS_GETUID, unix.SYS_GETEUID, unix.SYS_GETGID, unix.SYS_GETEGID,
	unix.SYS_UNAME, unix.SYS_SYSINFO, unix.SYS_SCHED_GETAFFINITY, unix.SYS_GETRANDOM,
	unix.SYS_EXIT, unix.SYS_EXIT_GROUP,
}

// The other commands of fcntl can lock the host's files and direct signals.
var allowedFcntl = []uint32{unix.F_GETFD, unix.F_SETFD, unix.F_GETFL, unix.F_DUPFD_CLOEXEC}

// syscallFilter returns a seccomp program that fails every other call with EPERM.
func syscallFilter() []byte {
	const numberAt, archAt, secondArgumentAt = 0, 4, 24 // in struct seccomp_data
	var program []unix.SockFilter
	load := func(offset uint32) {
		program = append(program, unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset})
	}
	answer := func(action uint32) {
		program = append(program, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action})
	}
	const equal, deny = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	require := func(value uint32) {
		program = append(program, unix.SockFilter{Code: equal, K: value, Jt: 1})
		answer(deny)
	}
	allow := func(values []uint32) {
		for _, value := range values {
			program = append(program, unix.SockFilter{Code: equal, K: value, Jf: 1})
			answer(unix.SECCOMP_RET_ALLOW)
		}
	}

	load(archAt)
	require(auditArch)
	load(numberAt)
	allow(slices.Concat(allowed, allowedOnArch))
	require(unix.SYS_FCNTL)
	load(secondArgumentAt)
	allow(allowedFcntl)
	answer(deny)

	encoded, _ := binary.Append(nil, binary.NativeEndian, program) // a fixed-size type cannot fail
	return encoded
}
