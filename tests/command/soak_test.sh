#!/usr/bin/env bash
# soak_test.sh TANDEM STEPS
# Memory has to be flat once the buffers are full: the most that a run has held may grow by a
# megabyte at most between its first fifth and its last checkpoint. The report, which is drawn after
# that, takes about two more. For Linux.
# shellcheck source=tests/command/checks.sh
source "$(dirname "$0")/checks.sh"
steps=$2

soak() {
  "$tandem" train "${@:2}" --steps "$steps" --set checkpoint.every=$((steps / 20)) --out "$1" >out 2>err &
  local early='' late='' held saved
  while held=$(awk '/^VmHWM/ { print $2 }' /proc/$!/status 2>/dev/null) && [[ -n $held ]]; do
    saved=$(head -c 4096 "$1/checkpoint.safetensors" 2>/dev/null | grep -aoE '"steps":"[0-9]+' | grep -oE '[0-9]+')
    [[ -z $early && ${saved:-0} -ge $((steps / 5)) ]] && early=$held
    [[ ${saved:-0} -ge $steps ]] || late=$held
    sleep 0.1
  done
  check wait $!
  echo "$1: $early kB after a fifth of $steps steps, and $late kB at the end"
  check test -n "$early" -a $((late - ${early:-0})) -le 1024
}

soak dqn dqn-cartpole --set update_every=512 --set 'replay.prioritized={}'
soak impala impala-cartpole --threads 3
finish
