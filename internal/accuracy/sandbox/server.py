"""Run each job that arrives on standard input in a confined child process.

This process only forks and relays bytes. A child reports through shared memory
and holds no open pipe, so nothing that it prints can pass for a result.
"""

from __future__ import annotations

import binascii
import contextlib
import gc
import json
import math
import mmap
import os
import resource
import signal
import struct
import sys
from collections.abc import Callable

Handle = Callable[[list[bytes], Callable[[int, float], None]], bytes]

LENGTH = struct.Struct("<Q")
# The shared memory holds the step, then the state and the result's length, then the result.
STEP = struct.Struct("<q")
REPORT = struct.Struct("<qq")
RESULT_AT = STEP.size + REPORT.size
RUNNING, RETURNED, BROKEN = range(3)
DETAIL_BYTES = 1000
CLOCK_FACTOR = 10
TIMERS = (signal.SIGPROF, signal.SIGALRM, signal.SIGXCPU)


def seccomp_installer(program: bytes) -> Callable[[], None]:
    """Do the slow part of installing a system call filter once, ahead of every fork."""
    if not program:
        return lambda: None
    import ctypes

    set_dumpable, set_seccomp, set_no_new_privs, filter_mode = 4, 22, 38, 2
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    prctl.argtypes = [ctypes.c_int, ctypes.c_ulong, ctypes.c_ulong, ctypes.c_ulong, ctypes.c_ulong]

    class Program(ctypes.Structure):
        _fields_ = (("length", ctypes.c_ushort), ("code", ctypes.c_char_p))

    fprog = Program(len(program) // 8, program)

    def install() -> None:
        for call in (
            (set_dumpable, 0, 0),
            (set_no_new_privs, 1, 0),
            (set_seccomp, filter_mode, ctypes.addressof(fprog)),
        ):
            if prctl(*call, 0, 0):
                raise OSError(
                    ctypes.get_errno(), "cannot install the system call filter"
                )

    return install


def limit(kind: int, soft: int, hard: int) -> None:
    """Lower a resource limit. A limit that the host has already set lower is kept."""
    ceiling = resource.getrlimit(kind)[1]
    if ceiling != resource.RLIM_INFINITY:
        soft, hard = min(soft, ceiling), min(hard, ceiling)
    resource.setrlimit(kind, (soft, hard))


class Server:
    """The process that outlives the jobs."""

    def __init__(self) -> None:
        self.requests = os.fdopen(os.dup(0), "rb")
        self.replies = os.fdopen(os.dup(1), "wb")
        self.null = os.open(os.devnull, os.O_RDWR)
        settings = json.loads(self.receive())
        sys.path[:] = [path for path in sys.path if path] + (settings["packages"] or [])
        self.memory_bytes: int = settings["memory_bytes"]
        self.install_filter = seccomp_installer(
            binascii.a2b_base64(settings["filter"] or "")
        )
        program = type(sys)("program")
        sys.modules[program.__name__] = program
        exec(compile(settings["program"], "program", "exec"), vars(program))  # noqa: S102
        self.handle: Handle = program.handle

    def receive(self) -> bytes:
        prefix = self.requests.read(LENGTH.size)
        if not prefix:
            sys.exit()
        return self.requests.read(LENGTH.unpack(prefix)[0])

    def send(self, frame: bytes) -> None:
        self.replies.write(LENGTH.pack(len(frame)))
        self.replies.write(frame)

    def serve(self) -> None:
        gc.freeze()  # a child's collector would otherwise copy every page of this process
        while True:
            request = json.loads(self.receive())
            parts = [self.receive() for _ in range(request["parts"])]
            with mmap.mmap(
                -1, RESULT_AT + max(request["result_bytes"], DETAIL_BYTES)
            ) as shared:
                STEP.pack_into(shared, 0, -1)
                child = os.fork()
                if child == 0:
                    try:
                        self.work(
                            parts, shared, request["cpu_s"], request["result_bytes"]
                        )
                    finally:
                        os._exit(0)
                ending, detail = wait(child, request["cpu_s"], request["wall_s"])
                state, length = REPORT.unpack_from(shared, STEP.size)
                result = shared[RESULT_AT : RESULT_AT + length]
                if state == RETURNED:
                    ending, detail = "returned", ""
                elif state == BROKEN:
                    ending, detail, result = (
                        "broken",
                        result[:DETAIL_BYTES].decode(errors="replace"),
                        b"",
                    )
                outcome = {
                    "ending": ending,
                    "detail": detail,
                    "step": STEP.unpack_from(shared)[0],
                }
            self.send(json.dumps(outcome).encode())
            self.send(result)
            self.replies.flush()
            del parts, result

    def work(
        self, parts: list[bytes], shared: mmap.mmap, cpu: float, result_bytes: int
    ) -> None:
        """Run one job, in the child."""
        mark, timer, by_cpu, by_clock = (
            STEP.pack_into,
            signal.setitimer,
            signal.ITIMER_PROF,
            signal.ITIMER_REAL,
        )

        def step(number: int, seconds: float) -> None:
            # Neither signal has a handler, so neither an `except` nor a long call into C can delay it.
            mark(shared, 0, number)
            timer(by_cpu, seconds)
            timer(by_clock, CLOCK_FACTOR * seconds)

        try:
            self.confine(cpu)
            state, result = RETURNED, self.handle(parts, step) if parts else b""
            if len(result) > result_bytes:
                state, result = BROKEN, b"the result is over %d bytes" % result_bytes
        except BaseException as error:  # noqa: BLE001
            state, result = (
                BROKEN,
                f"{type(error).__name__}: {error}".encode(errors="replace")[
                    :DETAIL_BYTES
                ],
            )
        shared[RESULT_AT : RESULT_AT + len(result)] = result
        REPORT.pack_into(shared, STEP.size, state, len(result))

    def confine(self, cpu: float) -> None:
        for descriptor in range(3):
            os.dup2(self.null, descriptor)
        os.close(self.requests.fileno())
        os.close(self.replies.fileno())
        for timer in TIMERS:
            signal.signal(timer, signal.SIG_DFL)
        limit(resource.RLIMIT_CPU, math.ceil(cpu), math.ceil(cpu) + 1)
        limit(resource.RLIMIT_NOFILE, 64, 64)
        for kind in resource.RLIMIT_CORE, resource.RLIMIT_FSIZE, resource.RLIMIT_NPROC:
            limit(kind, 0, 0)
        if sys.platform == "linux":  # macOS refuses these
            limit(resource.RLIMIT_AS, self.memory_bytes, self.memory_bytes)
            limit(resource.RLIMIT_STACK, self.memory_bytes, self.memory_bytes)
        self.install_filter()


def wait(child: int, cpu: float, wall: float) -> tuple[str, str]:
    """Wait for a child, and say how it ended in case it left no report."""
    late = False

    def end_child(*_: object) -> None:
        nonlocal late
        late = True
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)

    signal.signal(signal.SIGALRM, end_child)
    signal.setitimer(signal.ITIMER_REAL, wall)
    _, status, usage = os.wait4(child, 0)
    signal.setitimer(signal.ITIMER_REAL, 0)
    code = os.waitstatus_to_exitcode(status)
    if late or -code in TIMERS or usage.ru_utime + usage.ru_stime >= cpu:
        return "timed out", ""
    if code == -signal.SIGKILL:
        return (
            "broken",
            "the job was killed from outside, perhaps because the host ran out of memory",
        )
    return "died", f"exit status {code}" if code >= 0 else str(signal.strsignal(-code))


if __name__ == "__main__":
    Server().serve()
