#!/usr/bin/env bash
# dense_test.sh TANDEM
# What version 1 stored with LibTorch opens, and resumes, on the dense backend.
stored=$(cd "$(dirname "$0")/v1" && pwd)
# shellcheck source=tests/command/checks.sh
source "$(dirname "$0")/../command/checks.sh"

runs=$(grep -l '"backend": "torch"' "$stored"/runs/*/config.json)
check test -n "$runs"
while read -r config; do
  cp -r "$(dirname "$config")" run
  succeeds train --resume run --backend dense --json
  check test "$(field steps) $(field finished) $(field backend)" = "400 true dense"
  rm -r run
done <<<"$runs"
succeeds eval "$stored/policies/image/policy.safetensors" --json
check test "$(field mean_return)" = 1.0
finish
