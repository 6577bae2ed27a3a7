#!/usr/bin/env bash
# command_test.sh TANDEM dense|torch
# Runs the command as a user would. The second argument says whether its LibTorch sibling is built.
# shellcheck source=tests/command/checks.sh
source "$(dirname "$0")/checks.sh"
backends=(dense)
[[ $2 == torch ]] && backends+=(torch)

succeeds --help
check grep -q train out
succeeds --version
check grep -qE '^tandem [0-9]+\.[0-9]+\.[0-9]+$' out
succeeds list
check grep -q ppo-cartpole out
refused "give a command"
refused "Did you mean 'train'?" trian
refused "--help" train ppo-cartpole --sed 1

for job in train config; do
  refused "Did you mean 'ppo-cartpole'?" $job ppo-cartpol
  refused "No such file" $job missing.json
  refused "Did you mean 'CartPole-v1'?" $job ppo-cartpole --set env=CartPole-v0
  refused "Did you mean 'gamma'?" $job ppo-cartpole --set gama=0.9
  refused "Choose from: cpu, cuda, cuda:N" $job ppo-cartpole --device gpu
  refused "Choose from: dense, torch" $job ppo-cartpole --backend eigen
  refused "must be at least 0 and at most 1" $job ppo-cartpole --set gamma=1.5
  refused "steps is 0" $job ppo-cartpole --steps 0
  refused "must be a whole number" $job ppo-cartpole --seed many
  refused "ddpg, td3 or sac" $job dqn-cartpole --set env=Pendulum-v1
  refused "use the torch backend" $job ppo-cartpole --backend dense --device cuda
  refused "$([[ $2 == torch ]] && echo "is not available" || echo "needs the torch backend")" $job ppo-cartpole --device cuda:99
done
check test ! -e runs

# The main job, then what one does with its result.
succeeds train ppo-cartpole --json
check test "$(wc -l <out)" -eq 1
check test "$(field steps) $(field backend) $(field device)" = "100000 dense cpu"
score=$(field mean_return)
check at_least "$score" 475
check grep -q 'steps/s' err
run=runs/ppo-cartpole-1
succeeds config ppo-cartpole
check cmp -s out $run/config.json
succeeds eval $run --json
check test "$(field episodes) $(field mean_return)" = "200 $score"
refused "the environment has" eval $run/policy.safetensors --env Pendulum-v1
refused "episodes is 0" eval $run --episodes 0
refused "not a safetensors file" eval $run/config.json
succeeds act $run <<<$'[0, 0, 0.1, 1]\nnull\n[0, 0, -0.1, -1]'
check test "$(xargs <out)" = "1 0"
refused "line 1: the observation has 2 values, but needs 4" act $run <<<'[1, 2]'
refused "line 2: it is not valid JSON" act $run <<<$'null\nhello'

# Each answer is flushed, so a program can hold a conversation with it.
coproc policy { "$tandem" act $run; }
echo '[0, 0, 0.1, 1]' >&"${policy[1]}"
read -r -t 30 answer <&"${policy[0]}"
check test "${answer:-}" = 1
eval "exec ${policy[1]}>&-"
wait

cp -r $run kept
refused "already holds a run" train dqn-cartpole --out $run
check diff -r kept $run
refused "cannot make the folder" train ppo-cartpole --out kept/config.json/inside

# One seed gives the same bits in two processes, and a saved config repeats its run.
for backend in "${backends[@]}"; do
  for preset in dqn-cartpole ddpg-pendulum td3-pendulum sac-pendulum ppo-pendulum impala-cartpole es-cartpole; do
    name=$backend-$preset
    short=(--backend "$backend" --steps 2100 --set evaluation=null --set 'network.hidden=[33,17]')
    succeeds train $preset "${short[@]}" --seed 5 --out "$name-a" --json
    check test "$(field backend)" = "$backend" -a "$(field updates)" -gt 0
    MALLOC_PERTURB_=77 succeeds train "$name-a/config.json" --out "$name-b"
    check cmp -s "$name-a/policy.safetensors" "$name-b/policy.safetensors"
    succeeds train $preset "${short[@]}" --seed 6 --out "$name-c"
    check differ "$name-a/policy.safetensors" "$name-c/policy.safetensors"
  done
done
succeeds act dense-ddpg-pendulum-a <<<'[1, 0, 0]'
check grep -qE '^\[-?[0-9.e-]+\]$' out

# Named and masked lines, and a policy that is passed on to the sibling.
succeeds train ppo-mixed --steps 2048 --set 'critic_only=["weight"]' --out mixed
succeeds act mixed <<<'{"observation": {"zone": 0, "fragile": true}, "mask": {"bay": [0, 0, 1, 0]}}'
check grep -qE '^\{"wrap":(true|false),"bay":2,"force":\[[0-9.]+\]\}$' out
refused "no legal choice for action 'bay'" act mixed <<<'{"observation": {"zone": 0, "fragile": 1}, "mask": [0, 0, 0, 0]}'
refused "has no 'zone'" act mixed <<<'{"observation": {"fragile": 1}, "mask": [1, 1, 1, 1]}'
refused "has no 'mask'" act mixed <<<'{"observation": {"zone": 0, "fragile": 1}}'
succeeds export mixed --format header --output 'my robot.h'
check grep -q '^static inline int my_robot_act(' 'my robot.h'
succeeds export mixed --format header --output robot.h --name '9*/arm'
check grep -q '^#define POLICY_9_ARM_ACTION_AT_BAY 1 ' robot.h
refused "Did you mean 'header'?" export mixed --format heder --output robot.h
refused "the policy itself" export mixed --format header --output mixed/policy.safetensors
refused "not a safetensors file" export robot.h --format header --output again.h
succeeds train ppo-memory --out memory --json
check at_least "$(field mean_return)" 0.95
check test "$(grep -c warning err)" -eq 0
for cue in -1 1; do
  printf '%s\n' "[$cue, 0]" '[0, 0]'{,,,,,,,} '[0, 1]' null
done >episodes
succeeds act memory <episodes
check test "$(sed -n '10p;20p' out | xargs)" = "0 1"

succeeds train impala-cartpole --threads 2 --steps 5000 --json
check at_least "$(field policy_lag)" 0
refused "Did you mean 'bench-ppo'?" bench bench-pop
refused "--repeats is 0" bench --repeats 0
succeeds bench bench-ppo --repeats 1 --json
check at_least "$(field share_of_peak)" 1e-6
check at_least "$(field memory_mb)" 1
check awk -v rate="$(field steps_per_second)" -v time="$(field seconds)" 'BEGIN { exit !(int(rate * time + 0.5) == 307200) }'
TANDEM_KERNELS=baseline succeeds train ppo-cartpole --steps 300 --json
check test "$(field kernels)" = baseline
finish
