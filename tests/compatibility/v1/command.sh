#!/usr/bin/env bash
# command.sh TANDEM dense|torch: a script written against version 1 of the command.
set -eEuo pipefail
tandem=$1 backend=$2
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "failed at line $LINENO: $BASH_COMMAND"; cat out' ERR
cd "$scratch"

run() { "$tandem" "$@" >out; }
has() { for key in "$@"; do grep -q -- "$key" out; done; }
numbers() { sed 's/true/1/g; s/false/0/g; s/"[a-z]*"://g' "$1" | tr -cs '0-9.e-' '\n' | grep .; }
same_numbers() {
  paste <(numbers "$1") <(numbers "$2") |
    awk '{ gap = $1 - $2 } NF != 2 || gap > 1e-4 || gap < -1e-4 { wrong = 1 } END { exit wrong || NR == 0 }'
}

run list
has {dqn,ppo,impala,es}-cartpole {ddpg,td3,sac,ppo,impala}-pendulum {dqn,ppo}-acrobot {dqn,ddpg}-mountaincar \
  {td3,sac}-inverted-pendulum ppo-{hopper,mixed,memory} dqn-catch bench-{ddpg,td3,sac,ppo,dqn}
run config "$here/config.json" --seed 3 --set network.activation=elu
has '"seed": 3' '"activation": "elu"' '"steps": 150'
run train "$here/config.json" --steps 300 --backend dense --device cpu --threads 1 --out first --stop-after 100 --json
has '"steps":100,' '"updates":' '"train_seconds":' '"mean_return":' '"backend":"dense"' '"device":"cpu"' '"kernels":' \
  '"out":"first"' '"finished":false'
run train --resume first --json
has '"steps":300,' '"finished":true'
ls first/{config.json,metrics.csv,policy.safetensors,checkpoint.safetensors,report.html,events.*} >out
run train "$here/config.json" --from first --out second
run train "$here/config.json" --seeds 2 --out third --json
has '"iqm":' '"iqm_interval":' '"seeds":'
run eval first --episodes 2 --seed 1 --env Pendulum-v1 --json
has '"episodes":2' '"mean_return":' '"std_return":'
run export first --format onnx --output own.onnx
run export first/policy.safetensors --format header --output own.h --name robot
cp own.h out
has robot_state robot_reset robot_act robot_forward robot_self_test ROBOT_OBSERVATION_SIZE
run import first/config.json --weights first/policy.safetensors --output own.safetensors
run report first third "$here/runs" --output page.html
run bench --help
has --repeats --threads --backend --device --json
status=0
run train "$here/config.json" --set gamma=2 || status=$?
test $status -eq 2

# Each stored policy acts as it did, and each stored run goes on.
for stored in "$here"/runs/*; do
  echo "$stored"
  run act "$stored/policy.safetensors" <"$stored/observations.jsonl"
  same_numbers out "$stored/actions.jsonl"
done
for stored in "$here"/runs/*; do
  [[ $backend == torch ]] || ! grep -q '"backend": "torch"' "$stored/config.json" || continue
  cp -r "$stored" .
  run train --resume "${stored##*/}" --json
  has '"steps":400,' '"finished":true'
done
if [[ $backend == torch ]]; then
  run eval "$here/policies/image/policy.safetensors" --json
  has '"mean_return":1.0,'
fi
