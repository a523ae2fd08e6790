#!/usr/bin/env bash
# Times gzip on some text. The quality gate passes if the text comes back unchanged.
set -euo pipefail

text=$(mktemp)
trap 'rm -f "$text" "$text.gz"' EXIT
lines=2000000
seq "$lines" >"$text"

TIMEFORMAT=%3R
# shellcheck disable=SC2086 # the variable holds any number of flags
seconds=$({ time gzip -c ${EXTRA_CUSTOM_ARGS:-} "$text" >"$text.gz"; } 2>&1)
milliseconds=$((10#${seconds//[.,]/}))

passed=false
if gzip -dc "$text.gz" | cmp -s - "$text"; then passed=true; fi

cat >"$RESULT_DIR/inferencex_result.json" <<JSON
{"output_throughput": $((lines * 1000 / milliseconds)), "throughput_unit": "lines/s", "quality_gate": {"passed": $passed}}
JSON
