#!/usr/bin/env bash
# command_test.sh TANDEM SIMULATOR MPIEXEC...
# Jobs of three ranks, and the ways in which they end. SIMULATOR is pipe_simulator.c.
# shellcheck source=tests/command/checks.sh
source "$(dirname "$0")/../command/checks.sh"
export SIMULATOR=$2
mpiexec=("${@:3}")

job() { timeout 120 "${mpiexec[@]}" -n 3 "$tandem" train "$@" --distributed >out 2>err; }
# The processes whose working folder is this test's, but for its own shells.
ranks() {
  local process
  for process in /proc/[0-9]*; do
    [[ $process/cwd -ef . && $(<"$process/comm") == @(tandem*|example_pipe*) ]] && echo "${process#/proc/}"
  done 2>/dev/null
}
none_left() { [[ -z $(ranks) ]]; }
# ends_soon PID: within ten seconds, with nothing left.
ends_soon() {
  local start=$SECONDS
  wait "$1"
  check await none_left
  check test $((SECONDS - start)) -lt 10
}

check job ppo-cartpole --steps 20000 --stop-after 5000 --out run --json
check test "$(wc -l <out) $(grep -c ^Training err)" = "1 1"
check grep -q 'mpiexec -n 3 .*/tandem-mpi train --resume run --distributed' err
check job --resume run --json
check test "$(field steps) $(field finished)" = "20000 true"
check at_least "$(field mean_return)" 100
succeeds train --resume run --steps 20100
check job --resume run --steps 21000

job ppo-cartpole --set gama=1
check test $? -eq 2
check test "$(grep -c "Did you mean 'gamma'" err)" -eq 1
timeout 120 "${mpiexec[@]}" -n 2 "$tandem" train ppo-cartpole --distributed : \
  -n 1 "$tandem" train ppo-cartpole --distributed --seed 4 >out 2>err
check test $? -eq 2
check grep -q "^error: rank 2: its seed is 4, but rank 0's is 0" err
check test ! -e runs
job ppo-cartpole --out run
check test $? -eq 2

printf '#!/bin/sh\n[ -e broken ] || exec "$SIMULATOR"\n"$SIMULATOR" | dd bs=1 count=20000 2>/dev/null\n' >child
chmod +x child
for preset in impala-cartpole ppo-cartpole; do
  flags=("$preset" --steps 1e9 --set evaluation=null --set checkpoint.every=2000 --set 'env={"command": ["./child"], "timeout": 2}')
  for ending in throw kill interrupt; do
    rm -rf run broken
    [[ $ending == throw ]] && touch broken
    "${mpiexec[@]}" -n 3 "$tandem" train "${flags[@]}" --distributed --out run >out 2>err </dev/null &
    launcher=$!
    check await test -e run/checkpoint.safetensors
    [[ $ending == throw ]] || check await grep -qs '^[0-9]\{5\},' run/metrics.csv
    for process in $(ranks); do
      [[ $ending == kill && $(<"/proc/$process/comm") == tandem* ]] &&
        grep -qzE '^(PMI_RANK|PMIX_RANK)=2$' "/proc/$process/environ" && kill -s KILL "$process"
    done 2>/dev/null
    [[ $ending == interrupt ]] && kill -s INT $launcher
    ends_soon $launcher
    [[ $ending == throw ]] && check grep -q '^error: .*the environment ./child' err
    rm -f broken
    check job --resume run --stop-after 0 --json
    saved=$(field steps) # After a kill, or a launcher's own signals, it may be a periodic checkpoint's.
    check at_least "$saved" "$([[ $ending == throw ]] && echo 1 || echo 2000)"
    check job --resume run --stop-after $((saved + 1000)) --json
    check at_least "$(field steps)" $((saved + 1000))
  done
done

# The file "pause" saves a job whose steps outlast any launcher's patience. Nothing else saves it after step 0.
cat >slow <<'SCRIPT'
#!/usr/bin/env bash
"$SIMULATOR" | while dd bs=65536 count=1 of="reply.$$" 2>/dev/null && [[ -s reply.$$ ]]; do
  [[ -e slowly ]] && touch slept && sleep 1.5
  cat "reply.$$"
done
SCRIPT
chmod +x slow
# PPO's ranks meet less often while steps are quick, so a short rollout bounds the wait once they turn slow.
for preset in impala-cartpole "ppo-cartpole --set rollout_steps=12 --set batch_size=12"; do
  rm -rf run slowly slept
  # shellcheck disable=SC2086
  job $preset --steps 1e9 --set evaluation=null --set checkpoint.seconds=null --set metrics.every=100 --set environments=3 \
    --set 'env={"command": ["./slow"]}' --out run --json </dev/null &
  check await grep -qs '^[0-9]' run/metrics.csv
  touch slowly
  check await test -e slept
  touch run/pause
  wait $!
  check test $? -eq 0 -a ! -e run/pause
  paused=$(field steps)
  check at_least "$paused" 100
  check await none_left
  rm slowly
  check job --resume run --stop-after 0 --json
  check test "$(field steps) $(field finished)" = "$paused false"
done
finish
