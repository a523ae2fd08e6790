"""Extract solutions from replies and test them. Each command runs in a fresh, confined process."""

from __future__ import annotations

import ast
import copy
import gc
import itertools
import json
import math
import mmap
import pickle
import random
import re
import reprlib
import struct
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

Step = Callable[[int, float], None]

LOADING = -1
LOAD_SECONDS = 4.0
ORIGINAL_SECONDS = 3.0
# EvalPlus allows an input the larger of these two. Their sum keeps a solution
# that is a little slower than the canonical one from failing on a noisy host.
SPARE_SECONDS = 1.0
CANONICAL_FACTOR = 4
FLOAT_TOLERANCE = 1e-6
RELATIVE_TOLERANCE = 1e-7
PASS = "pass"
COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
LINE_END = re.compile(r"\r\n?|\n")
# A file of expected outputs opens with the canonical solution's CPU time, in nanoseconds.
TOTAL_TIME = struct.Struct("<q")

warnings.simplefilter("ignore")


def handle(parts: list[bytes], step: Step) -> bytes:
    command, *arguments = (part.decode(errors="replace") for part in parts)
    # Some tests and solutions draw random numbers, and the result should be the same every time.
    random.seed(0)
    if command == "expect":
        return expect(*arguments)
    if command == "sanitize":
        solutions = map(sanitize, arguments[::2], arguments[1::2])
        return json.dumps(list(solutions)).encode()
    checks: dict[str, Callable[..., str]] = {"original": original, "compare": compare}
    return checks[command](step, *arguments)[:500].encode(errors="replace")


# Extracting a solution.


def sanitize(reply: str, entry_point: str) -> str:
    """Keep the imports of the reply's code, and the definitions that the entry point reaches."""
    code = longest_program(LINE_END.split(COLOUR.sub("", reply)))
    if failing_line(code) is not None:
        return code
    imports: list[ast.stmt] = []
    definitions: dict[str, ast.stmt] = {}
    for statement in ast.parse(code).body:
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            if getattr(statement, "module", None) != "__future__":
                imports.append(statement)
        elif name := defined_name(statement):
            definitions.setdefault(name, statement)

    needed, waiting = set(), {entry_point}
    while waiting:
        name = waiting.pop()
        if name in definitions and name not in needed:
            needed.add(name)
            waiting.update(mentioned_names(definitions[name]))

    source = code.encode()  # the parser counts columns in bytes
    starts = [
        0,
        0,
        *itertools.accumulate(len(line) + 1 for line in source.split(b"\n")),
    ]
    kept = imports + [
        statement for name, statement in definitions.items() if name in needed
    ]
    spans = (
        (
            starts[s.lineno] + s.col_offset,
            starts[s.end_lineno or 0] + (s.end_col_offset or 0),
        )
        for s in kept
    )
    return b"\n".join(source[start:end] for start, end in spans).decode() or code


def longest_program(lines: list[str]) -> str:
    """Find the earliest run of two or more lines that parses and has the most that are not blank.

    A syntax error rules out every run from the same start that includes its
    line, so each start takes a few parses and not one for every end.
    """
    filled = [0, *itertools.accumulate(bool(line.strip()) for line in lines)]
    best, most = lines[0], 0
    for start, first in enumerate(lines):
        if first[:1] in " \t" and first.strip()[:1] not in "#\\":
            continue  # a program cannot open with an indented statement
        end = len(lines)
        while end - start >= 2 and filled[end] - filled[start] > most:
            while end - start > 2 and not lines[end - 1].strip():
                end -= 1
            code = "\n".join(lines[start:end])
            line = failing_line(code)
            if line is None:
                best, most = code, filled[end] - filled[start]
            else:
                end = min(end, start + line) - 1
    return best


def failing_line(code: str) -> int | None:
    """Return the number of a line that keeps the code from parsing, if any does."""
    last = code.count("\n") + 1
    if "\0" in code:
        return code.count("\n", 0, code.index("\0")) + 1
    try:
        ast.parse(code)
    except SyntaxError as error:
        return error.lineno or last
    except (MemoryError, RecursionError, ValueError):
        return last
    return None


def defined_name(statement: ast.stmt) -> str | None:
    """Name what a statement defines. As in EvalPlus, decorated definitions and procedures do not count."""
    if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        useful = isinstance(statement, ast.ClassDef) or any(
            isinstance(n, ast.Return) for n in ast.walk(statement)
        )
        return statement.name if useful and not statement.decorator_list else None
    if isinstance(statement, (ast.Assign, ast.AnnAssign)):
        target = (
            statement.targets[0]
            if isinstance(statement, ast.Assign)
            else statement.target
        )
        return next(
            (
                side.id
                for side in (target, statement.value)
                if isinstance(side, ast.Name)
            ),
            None,
        )
    return None


def mentioned_names(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if not isinstance(node, ast.Constant):
            for _, value in ast.iter_fields(node):
                yield from (
                    name
                    for name in (value if isinstance(value, list) else [value])
                    if isinstance(name, str)
                )


# Testing a solution.


def load(
    program: str, entry_point: str, namespace: dict[str, Any]
) -> Callable[..., object]:
    exec(compile(program, "solution", "exec", dont_inherit=True), namespace)  # noqa: S102
    if entry_point not in namespace:
        raise NameError(f"{entry_point} is not defined")
    function: Callable[..., object] = namespace[entry_point]
    return function


def original(
    step: Step, solution: str, entry_point: str, prompt: str, test: str
) -> str:
    """Run HumanEval's own check function. The prompt goes first, as some checks use its helpers."""
    namespace: dict[str, Any] = {}
    try:
        step(LOADING, ORIGINAL_SECONDS)
        candidate = load(f"{prompt}\n{solution}\n{test}", entry_point, namespace)
        namespace["check"](candidate)
    except BaseException as error:  # noqa: BLE001
        return explain(error, namespace)
    return PASS


def expect(program: str, entry_point: str, inputs: str) -> bytes:
    """Return the total time, an index of (seconds, size) for the canonical outputs, and each one pickled."""
    function = load(program, entry_point, {})
    index, outputs = [], []
    for arguments in read_inputs(inputs):
        started = time.process_time()
        output = function(*arguments)
        seconds = time.process_time() - started
        outputs.append(pickle.dumps(output))
        index.append((seconds, len(outputs[-1])))
    total = round(1e9 * sum(seconds for seconds, _ in index))
    return b"".join([TOTAL_TIME.pack(total), pickle.dumps(index), *outputs])


def read_inputs(text: str) -> list[list[Any]]:
    gc.disable()  # it would walk the growing lists again and again
    inputs: list[list[Any]] = json.loads(text)
    gc.freeze()
    gc.enable()
    return inputs


def hold_arenas(sizes: list[int]) -> list[bytes]:
    """Return a few objects that keep the allocator's memory mapped, where many outputs are large.

    CPython unmaps an arena as soon as it is empty, so each input would fault all
    of its pages in again. One small object in every arena prevents that.
    """
    large = [size for size in sizes if size > 1 << 20]
    if len(large) < 2:
        return []
    # An output takes about ten times as much memory as its pickle.
    reserve = min(10 * max(large), 128 << 20)
    block, smallest_arena = 512, 256 << 10
    filler = block - sys.getsizeof(b"")
    blocks = [b"." * filler for _ in range(reserve // block)]
    return blocks[:: smallest_arena // block // 2]


def compare(
    step: Step,
    solution: str,
    entry_point: str,
    inputs: str,
    expected_path: str,
    atol: str,
) -> str:
    """Compare a solution's outputs with those that `expect` returned."""
    with open(expected_path, "rb") as file:
        file.seek(TOTAL_TIME.size)
        index: list[tuple[float, int]] = pickle.load(file)
        at = file.tell()
        stored = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    calls = read_inputs(inputs)
    if len(index) != len(calls) or at + sum(size for _, size in index) != len(stored):
        raise pickle.UnpicklingError(f"{expected_path} is damaged")

    _held = hold_arenas([size for _, size in index])
    tolerance = float(atol)
    namespace: dict[str, Any] = {}
    try:
        step(LOADING, LOAD_SECONDS)
        function = load(solution, entry_point, namespace)
        for number, (arguments, (seconds, size)) in enumerate(zip(calls, index)):
            expected = pickle.loads(stored[at : at + size])
            at += size
            # Once a float has been expected, the tolerance stays for the inputs that follow.
            if not tolerance and is_floats(expected):
                tolerance = FLOAT_TOLERANCE
            step(number, SPARE_SECONDS + CANONICAL_FACTOR * seconds)
            if entry_point == "find_zero":  # any root will do
                output = function(*copy.deepcopy(arguments))
                if not abs(polynomial(arguments[0], output)) <= tolerance:
                    return f"returned {show(output)}, which is not a root"
                continue
            output = function(*arguments)
            if not (
                output == expected
                or (
                    tolerance
                    and type(output) is type(expected)
                    and close(output, expected, tolerance)
                )
            ):
                return f"returned {show(output)}, not {show(expected)}"
            del output, expected
    except pickle.UnpicklingError:
        raise
    except BaseException as error:  # noqa: BLE001
        return explain(error, namespace)
    return PASS


def is_floats(value: object) -> bool:
    if isinstance(value, (list, tuple)):
        return (
            bool(value)
            and isinstance(value[0], float)
            and all(isinstance(item, float) for item in value)
        )
    return isinstance(value, float)


def close(output: Any, expected: Any, tolerance: float) -> bool:
    if isinstance(expected, (list, tuple)):
        return len(output) == len(expected) and all(
            close(a, b, tolerance) for a, b in zip(output, expected)
        )
    if not isinstance(expected, (int, float)):
        return False
    if math.isinf(expected):
        return bool(output == expected)
    return bool(
        abs(output - expected) <= tolerance + RELATIVE_TOLERANCE * abs(expected)
    )


def polynomial(coefficients: list[float], x: Any) -> float:
    return sum(
        coefficient * math.pow(x, power)
        for power, coefficient in enumerate(coefficients)
    )


def show(value: object) -> str:
    try:
        return reprlib.repr(value)
    except ValueError:  # an integer with too many digits to print
        return f"a large {type(value).__name__}"


def explain(error: BaseException, namespace: dict[str, Any]) -> str:
    # Free what the solution holds first, since that may be all the memory there is.
    error.__traceback__ = error.__context__ = None
    namespace.clear()
    try:
        message = str(error)
    except BaseException:  # noqa: BLE001
        message = ""
    return f"raised {type(error).__name__}: {message}".removesuffix(": ")
