#!/usr/bin/env bash
# process_test.sh TANDEM SIMULATOR
# Trains a program over pipes, and lets it misbehave in every way. SIMULATOR is pipe_simulator.c.
# shellcheck source=tests/command/checks.sh
source "$(dirname "$0")/checks.sh"
export SIMULATOR=$2

# environment BODY [MORE JSON]: a script with that body is now the config's environment.
environment() {
  printf '#!/usr/bin/env bash\necho $$ >>children\n%s\n' "$1" >child
  chmod +x child
  echo '{"algorithm": "ppo", "steps": 8000, "environments": 4, "rollout_steps": 512, "learning_rate": 3e-3,
         "evaluation": {"every": 0, "final_episodes": 20}, "env": {"command": ["./child"]'"${2:-}}}" >config.json
  rm -rf run
}
fails() {
  "$tandem" train config.json --out run >out 2>err
  check test $? -eq "$1"
  check grep -qF -- "$2" err
  check await none_left
}
# Each child leads a group. What has died may wait a while to be reaped.
none_left() { ! cat /proc/[0-9]*/stat 2>/dev/null | sed 's/.*) //' | awk '$1 != "Z" { print $3 }' | grep -qxFf children; }
# reply TEXT [SIZE]: the command that prints one.
reply() { printf "printf '\\\\0TDM\\\\0\\\\0\\\\0\\\\0\\\\x%x\\\\0\\\\0\\\\0%s\\\\0TDM'; " "${2:-${#1}}" "$1"; }
spaces=$(reply '{"observation": {"type": "box", "shape": [2]}, "action": {"type": "discrete", "count": 2}}')
cut='"$SIMULATOR" | { dd bs=1 count=3000 2>/dev/null;'

environment 'printf "hello\n\0T"; sleep 600 & exec "$SIMULATOR"'
succeeds train config.json --out run --stop-after 2000
succeeds train --resume run --json
check at_least "$(field mean_return)" -8 # Chance earns about -33.
check grep -qa hello err
check await none_left
score=$(field mean_return)
succeeds eval run --episodes 20 --json
check test "$(field mean_return)" = "$score"
refused "add --env '{" eval run/policy.safetensors
refused "cannot start: it holds at most 1024 copies" train config.json --set environments=2000 \
  --set "env.command=[\"$SIMULATOR\"]" --out large

# A job scheduler signals every process. Here the environment's is the first to go.
environment 'exec "$SIMULATOR"'
"$tandem" train config.json --steps 1000000000 --out run >out 2>err &
check await grep -qs '^[0-9]' run/metrics.csv
# shellcheck disable=SC2046
kill -s TERM $(tail -n 2 children) $!
wait $!
check test $? -eq 143
check grep -q 'Paused at step' run/train.log

environment 'exit 7'
fails 1 "./child exited with status 7 before it answered a start"
environment 'sleep 600 & kill -s SEGV $$'
fails 1 "was killed by signal 11"
environment 'exec >&-; sleep 600'
fails 1 "closed its standard output"
environment 'sleep 600' ', "timeout": 0.2'
fails 1 "did not answer a start within the timeout of 0.2 s"
environment "$cut sleep 600; }" ', "timeout": 1, "startup_timeout": 60'
fails 1 "within the timeout of 1 s, and has been killed"
check grep -q 'is saved. To go on' err
environment "$cut echo 'a message in the middle of a reply'; cat; }"
fails 1 "sent a broken reply"
environment "$(reply '[]') cat >/dev/null"
fails 2 "has spaces that cannot be used"
# It reads the start, and a byte of the reset.
environment "$spaces dd bs=1 count=46 &>/dev/null; $(reply 'twelve bytes') cat >/dev/null"
fails 2 "answered a reset with a wrong shape: 3 float32 values, where 2 are due"

# No shell sees the words, and a killed trainer takes even a child that reads nothing with it.
refused 'cannot run echo $HOME >leak: No such file' train config.json --set 'env.command=["echo $HOME >leak"]'
environment 'touch started; trap "" TERM HUP IO; sleep 600 & sleep 600'
"$tandem" train config.json >out 2>err &
check await test -e started
kill -s KILL $!
wait $! 2>/dev/null
check await none_left

TANDEM_PYTHON=/nowhere refused "set TANDEM_PYTHON" train td3-inverted-pendulum
TANDEM_PYTHON=/nowhere succeeds config td3-inverted-pendulum
environment 'touch looked'
refused "does not run the code" config config.json --set defaults=auto
check test ! -e looked
refused "only gym:ID, pettingzoo:MODULE or a command can use" config ppo-cartpole --set env.timeout=3
refused "Did you mean 'timeout'?" config config.json --set env.timeot=3
refused "env.timeout is 0" config config.json --set env.timeout=0
refused "has an empty command" config config.json --set 'env.command=[]'
finish
