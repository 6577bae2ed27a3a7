#!/usr/bin/env bash
# command_test.sh TANDEM BIN OBJDUMP NATIVE
# TANDEM runs BIN/tandem.exe under Wine. NATIVE is this machine's own command.
source_root=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=tests/command/checks.sh
source "$(dirname "$0")/../command/checks.sh"
bin=$2 objdump=$3 native=$4
export LC_ALL=C.UTF-8
set -m # Or a background job would ignore Ctrl-C.

# Nothing is needed but Windows' own DLLs, and the C library exports its functions alone.
check test "$("$objdump" -p "$bin/tandem.exe" "$bin/tandem_c.dll" | sed -n 's/.*DLL Name: //p' | sort -u | xargs)" = "KERNEL32.dll msvcrt.dll"
check cmp <("$objdump" -p "$bin/tandem_c.dll" | sed -n '/Name Pointer. Table/,/^$/s/.*\] //p' | grep -v Table | sort) \
  <(grep -oE '\btandem_[a-z_]+\(' "$source_root/include/tandem/c.h" | tr -d '(' | sort -u)

# A threaded run, in a folder that no ANSI code page can spell, pauses on Ctrl-C, resumes and learns.
run='机器人 été/прогон'
mkdir "${run%/*}"
cp "$source_root/presets/ppo-cartpole.json" "${run%/*}/тележка.json"
"$tandem" train "${run%/*}/тележка.json" --steps 1000000 --set metrics.every=1000 --threads 2 --out "$run" --json >out 2>err &
check await grep -qs '^[0-9]' "$run/metrics.csv"
kill -s INT $!
wait $!
check test $? -eq 130
check test "$(field finished) $(field out)" = "false $run"
check grep -q 'Paused at step' "$run/train.log"
succeeds train --resume "$run" --json
check test "$(field steps) $(field finished)" = "1000000 true"
check at_least "$(field mean_return)" 475
check test -s "$run/report.html" -a -z "$(find "$run" -name '*.tmp' -o -name '*.old' -o -name '*.lock')"

# Its policy acts alike here, and its checkpoint resumes here.
awk 'BEGIN { srand(1); for (i = 0; i < 500; i++) printf "[%f, %f, %f, %f]\n", rand() - 0.5, rand() - 0.5, (rand() - 0.5) / 5, rand() - 0.5 }' >seen
succeeds act "$run" <seen
check test "$(sort -u out | xargs)" = "0 1"
check cmp out <("$native" act "$run" <seen)
check "$native" train --resume "$run" --steps 1001000 --log-level off --json >out

# Every other job takes such names too.
here=${run%/*}
succeeds record "$run" --episodes 2 --output "$here/шаги.jsonl"
succeeds imitate ppo-cartpole --data "$here/шаги.jsonl" --steps 20 --out "$here/克隆"
succeeds imitate ppo-cartpole --teacher "$run" --steps 500 --out "$here/学生"
succeeds train dqn-cartpole --steps 300 --set "replay.demonstrations=$here/шаги.jsonl" --seeds 2 --out "$here/зёрна"
succeeds train --resume "$here/зёрна" --steps 400
succeeds train "$here/тележка.json" --from "$here/克隆" --steps 600
succeeds train ppo-cartpole --steps 600 --sweep gamma=0.9..0.99 --trials 2 --out "$here/поиск"
succeeds train --resume "$here/поиск"
succeeds eval "$run" --episodes 1 --animation "$here/кино.gif"
succeeds export "$run" --format onnx --output "$here/модель.onnx"
succeeds import ppo-cartpole --weights "$run/policy.safetensors" --output "$here/копия.safetensors"
succeeds report "$run" "$here/зёрна" --output "$here/отчёт.html"
succeeds train ppo-connect-four --steps 300 --set evaluation=null --set environments=2 --set rollout_steps=128 --set batch_size=64 --out "$here/игра"
succeeds match "$here/игра" "$here/игра/policy.safetensors" --games 2
check ls "$here"/{шаги.jsonl,克隆,学生,зёрна,поиск,кино.gif,модель.onnx,копия.safetensors,отчёт.html} runs/тележка-1 >out

succeeds train impala-cartpole --threads 3 --steps 5000 --stop-after 2000 --out samplers
succeeds train --resume samplers --json
check test "$(field finished)" = true

# An environment in another process.
cp "$bin/example_pipe_simulator.exe" "${run%/*}/симулятор.exe"
cp "$bin/windows_simulator.exe" unruly.exe
succeeds train ppo-cartpole --steps 20000 --set "env={\"command\": [\"${run%/*}/симулятор.exe\"]}" --threads 2 --out piped --json
check at_least "$(field mean_return)" -8 # Chance earns about -33.
refused "cannot run missing.exe" train ppo-cartpole --set 'env={"command": ["missing.exe"]}'

none_left() {
  local process
  for process in /proc/[0-9]*; do [[ $process/cwd -ef . && $(<"$process/comm") == unruly* ]] && return 1; done 2>/dev/null
  return 0
}
unruly() {
  echo "{\"algorithm\": \"ppo\", \"steps\": 100, \"env\": {\"command\": [\"unruly.exe\", $1]${2:-}}}" >config.json
  exec "$tandem" train config.json >out 2>err
}
(unruly '"exit", "two words", "", "a \"quote\"", "ends with \\", "é猫"')
check test $? -eq 1
check grep -qF '<two words><><a "quote"><ends with \><é猫>' err
check grep -q 'exited with status 7 before it answered a start' err
(unruly '"hang"' ', "timeout": 3')
check grep -q 'the copy runs.*within the timeout of 3 s' err
check await none_left
# It also ends when the command is killed.
: >err
unruly '"hang"' &
check await grep -q 'the copy runs' err
kill -s KILL $!
check await none_left
finish
