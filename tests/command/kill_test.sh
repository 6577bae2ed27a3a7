#!/usr/bin/env bash
# kill_test.sh TANDEM KILLS
# Kills runs at random moments. They save so often that many die in a save. Each has to resume, and
# one that is repeatable has to end as if it had never been killed.
# shellcheck source=tests/command/checks.sh
source "$(dirname "$0")/checks.sh"
presets=(dqn-cartpole ppo-cartpole sac-pendulum es-cartpole td3-pendulum impala-cartpole ddpg-pendulum impala-pendulum)
RANDOM=1
kills=0
in_save=0

for ((round = 0; kills < $2; round++)); do
  preset=${presets[round % ${#presets[@]}]}
  flags=("$preset" --steps 1e9 --set 'network.hidden=[16]' --set 'evaluation={"every": 200, "episodes": 1, "final_episodes": 0}')
  [[ $preset == impala-pendulum ]] && flags+=(--threads 2)
  arguments=("${flags[@]}" --set checkpoint.every=16 --set metrics.every=10 --out run)
  for ((life = 0; life < 5 && kills < $2; life++, kills++)); do
    "$tandem" train "${arguments[@]}" >out 2>err &
    check await test -e run/checkpoint.safetensors
    sleep "0.$((RANDOM % 4))$((RANDOM % 10))$((RANDOM % 10))"
    check kill -s KILL $!
    wait $! 2>/dev/null
    compgen -G 'run/*.tmp' >/dev/null && in_save=$((in_save + 1))
    succeeds train --resume run --stop-after 0 --json
    check test "$(ls -I 'events.*.tandem' run | xargs)" = "checkpoint.safetensors config.json latest.safetensors metrics.csv policy.safetensors report.html train.log"
    arguments=(--resume run)
  done
  if [[ $preset != impala-pendulum ]]; then
    succeeds train "${flags[@]}" --stop-after "$(field steps)" --set metrics.every=10 --out whole
    check same_tensors run whole
    check same_metrics run whole
  fi
  rm -rf run whole
done
echo "$kills kills, $in_save of them while a file was being written"
finish
