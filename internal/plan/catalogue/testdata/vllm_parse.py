"""Reads named launches as JSON, and prints why vLLM refuses those that it does."""

import argparse
import importlib
import json
import os
import sys
from typing import get_args

# vLLM is not installed where the types are checked.
load = importlib.import_module
envs = load("vllm.envs")
parser = load("vllm.utils.argparse_utils").FlexibleArgumentParser()
load("vllm.entrypoints.cli.serve").ServeSubcommand().subparser_init(parser.add_subparsers())


def check_open_values(parsed: argparse.Namespace) -> None:
    """Checks the values that the parser takes as any text, and the engine looks up later."""
    if parsed.attention_backend is not None:
        _ = load("vllm.v1.attention.backends.registry").AttentionBackendEnum[parsed.attention_backend]
    methods = load("vllm.model_executor.layers.quantization").QUANTIZATION_METHODS
    if parsed.quantization not in [None, *methods]:
        raise ValueError(parsed.quantization)
    if parsed.speculative_config is not None:
        speculative = load("vllm.config.speculative")
        for key in parsed.speculative_config:
            _ = speculative.SpeculativeConfig.__dataclass_fields__[key]
        if "ngram" not in get_args(speculative.SpeculativeMethod):
            raise ValueError("ngram")


def main() -> None:
    refused: dict[str, str] = {}
    for name, launch in json.load(sys.stdin).items():
        try:
            check_open_values(parser.parse_args(["serve", *(launch["args"] or [])]))
            for variable, value in (launch["env"] or {}).items():
                os.environ[variable] = value
                envs.environment_variables[variable]()
        except (SystemExit, KeyError, ValueError) as error:
            refused[name] = repr(error)
    print(json.dumps(refused))


main()
