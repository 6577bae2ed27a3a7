#!/usr/bin/env bash
# Locale_test.sh HOST does the same jobs in the plain locale and in one with a decimal
# comma and digit grouping, and compares every byte that they write.
# shellcheck source=tests/command/checks.sh
source "$(dirname "$0")/../command/checks.sh"
set -e

# A bare machine has no such locale, so one is compiled here. localedef warns of all that it lacks.
{
  printf '<code_set_name> ANSI_X3.4-1968\n<escape_char> /\nCHARMAP\n'
  for code in {0..127}; do printf '<U%04X> /x%02x\n' "$code" "$code"; done
  echo 'END CHARMAP'
} >letters
printf 'LC_NUMERIC\ndecimal_point "<U002C>"\nthousands_sep "<U002E>"\ngrouping 3\nEND LC_NUMERIC\n' >numbers
localedef --force --charmap=./letters --inputfile=./numbers "$scratch/comma" 2>/dev/null || true
unset LC_ALL
# The C library leaks its copy of LOCPATH.
export LANG=C LOCPATH=$scratch ASAN_OPTIONS=detect_leaks=0
[[ $(LC_NUMERIC=comma "$1") == "0,5 1.234,5" ]] || { echo "the locale is not in force"; exit 1; }

for locale in C comma; do
  mkdir "in-$locale"
  (
    cd "in-$locale"
    run() { LC_NUMERIC=$locale "$host" "$@"; }
    host=$1
    echo '{"algorithm": "ppo", "env": "Pendulum-v1", "steps": 2500, "gamma": 0.925, "normalize_observations": true,
           "learning_rate": {"type": "linear", "from": 1.5e-3, "to": 0.0005, "steps": 2000},
           "evaluation": {"episodes": 1, "final_episodes": 2}}' >config.json
    run train config.json --set clip_range=0.25 --out run --stop-after 1234 >/dev/null 2>&1
    run train --resume run --set 'lambda="0.875"' --json 2>/dev/null | sed 's/"train_seconds":[0-9.e-]*,//' >summary
    tensors run >checkpoint
    grep -aoE '"total_steps":"2500","train_seconds":"[0-9]+\.[0-9]+"' run/checkpoint.safetensors >/dev/null
    metrics run >table
    mkdir timeless && sed 's/,$//' table >timeless/metrics.csv && cp run/policy.safetensors timeless
    sed -E 's/^[0-9-]{10} [0-9:.]{12} //' run/train.log >log
    rm run/{checkpoint.safetensors,metrics.csv,report.html,train.log,events.*}
    run report timeless 2>/dev/null
    run eval run --episodes 2 --seed 1000 >score
    run act run <<<'[0.5, -0.25, 1234.5]' >action
    run export run --format header --output policy.h 2>/dev/null
    run config config.json --set gamma=1234.5 2>refusal || true
  )
done
diff -r in-C in-comma
grep -q 'gamma is 1234.5' in-comma/refusal
grep -q '"clip_range": 0.25' in-comma/run/config.json
