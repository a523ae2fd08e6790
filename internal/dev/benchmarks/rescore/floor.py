"""Call a solution on its inputs, compare nothing, and report the CPU time that it spent outside the kernel."""

from __future__ import annotations

import gc
import json
import resource
from collections.abc import Callable
from typing import Any


def handle(parts: list[bytes], _step: Callable[[int, float], None]) -> bytes:
    solution, entry_point, *inputs = (part.decode() for part in parts)
    calls = [arguments for text in inputs for arguments in json.loads(text)]
    gc.freeze()
    namespace: dict[str, Any] = {}
    exec(compile(solution, "solution", "exec", dont_inherit=True), namespace)  # noqa: S102
    function = namespace[entry_point]
    started = resource.getrusage(resource.RUSAGE_SELF).ru_utime
    for arguments in calls:
        function(*arguments)
    return b"%fs" % (resource.getrusage(resource.RUSAGE_SELF).ru_utime - started)
