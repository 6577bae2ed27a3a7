#!/usr/bin/env bash
# pause_test.sh TANDEM
# A file named "pause" pauses a run, several seeds or a sweep, which then go on as if it had not.
# shellcheck source=tests/command/checks.sh
source "$(dirname "$0")/checks.sh"
endless=(ppo-cartpole --steps 1e9 --set evaluation=null --set checkpoint.seconds=null --set metrics.every=1000)
has_rows() { grep -qrs --include=metrics.csv '^[0-9]' "$1"; }

# pauses FOLDER ARGS...
pauses() {
  timeout 120 "$tandem" train "${@:2}" --out "$1" --json >out 2>err &
  check await has_rows "$1"
  touch "$1/pause"
  wait $!
  check test $? -eq 0 -a ! -e "$1/pause"
  check grep -q -- "--resume $1\$" err
}

pauses run "${endless[@]}"
check test "$(field finished)" = false
later=$(($(field steps) + 2000))
succeeds train --resume run --stop-after $later
succeeds train "${endless[@]}" --out straight --stop-after $later
check same_tensors run straight

# A file that is there from the start is not lost, and is used once.
touch run/pause
timeout 120 "$tandem" train --resume run >out 2>err
check test $? -eq 0 -a ! -e run/pause
check grep -q '^Found run.pause' err

pauses seeds "${endless[@]}" --seeds 2
pauses sweep ppo-cartpole --steps 1e9 --set metrics.every=1000 --sweep gamma=0.9..0.99
finish
