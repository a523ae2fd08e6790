"""Parses command lines with vLLM's own parser.

Reads a JSON list of argument lists on stdin, and writes to the file named by its
argument the parser's flags and, for each list, what differs from the defaults.
"""

import argparse
import contextlib
import importlib
import io
import json
import sys
from pathlib import Path


def settings(parser: argparse.ArgumentParser, words: list[str]) -> dict[str, str]:
    parsed = vars(parser.parse_args(words))
    return {name: repr(value) for name, value in parsed.items()}


def main() -> None:
    utils = importlib.import_module("vllm.utils.argparse_utils")
    command = importlib.import_module("vllm.entrypoints.cli.serve")
    parser = utils.FlexibleArgumentParser(prog="vllm")
    serve = command.ServeSubcommand().subparser_init(
        parser.add_subparsers(dest="subparser")
    )

    # Two names mean the same when they share an action and, for a switch, its sense.
    flags = {}
    for name, action in serve._option_string_actions.items():
        negative = getattr(action, "negative_option_strings", None)
        negated = name.startswith("--no-") if negative is None else name in negative
        flags[name] = f"{action.option_strings[0]} {negated}"

    defaults = settings(parser, ["serve"])
    results = []
    for words in json.load(sys.stdin):
        complaint = io.StringIO()
        try:
            with contextlib.redirect_stderr(complaint):
                changed = dict(settings(parser, words).items() - defaults.items())
            results.append({"settings": changed, "error": ""})
        except SystemExit:
            results.append({"settings": {}, "error": complaint.getvalue()})
    Path(sys.argv[1]).write_text(json.dumps({"flags": flags, "results": results}))


if __name__ == "__main__":
    main()
