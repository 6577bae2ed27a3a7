#!/usr/bin/env bash
# command.sh TANDEM: a script written against what version 2 added to the command.
set -eEuo pipefail
tandem=$1
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "failed at line $LINENO: $BASH_COMMAND"; cat out' ERR
cd "$scratch"
cp -r "$here"/* .

run() { "$tandem" "$@" >out; }
has() { for key in "$@"; do grep -q -- "$key" out; done; }
numbers() { sed 's/"[a-z]*"://g' "$1" | tr -cs '0-9.e-' '\n' | grep .; }
same_numbers() {
  paste <(numbers "$1") <(numbers "$2") |
    awk '{ gap = $1 - $2 } NF != 2 || gap > 1e-4 || gap < -1e-4 { wrong = 1 } END { exit wrong || NR == 0 }'
}

run list
has ppo-connect-four ppo-team-fight td7-pendulum pqn ConnectFour-v0 TeamFight-v0
run train config.json --log-level warning --out first --json
has '"finished":true' '"bad_episodes":0'
ls first/{latest.safetensors,train.log,episode.gif,policies/*.safetensors} >out
run config python.json
has '"reseed": false'
run eval first --episodes 2 --temperature 1 --seed 2 --episode-limit 50 --max-bad-episodes 1 --animation own.gif --json
has '"info":'
run export first --format onnx --distribution --output own.onnx
run export first --format header --output own.h --name robot
cp own.h out
has robot_sample robot_sampling
run match runs/self-play minimax --games 2 --seed 1 --temperature 1 --random-opening 2 --episode-limit 50 --json
has '"games":2' '"wins":' '"draws":' '"losses":' '"score":' '"interval":' '"distinct_games":'
run match random runs/self-play --opponent-temperature 1 --games 2
run eval runs/self-play --opponent random --episodes 2
run record first --episodes 2 --output own.jsonl
run imitate config.json --data demonstrations.jsonl --steps 20 --out clone --json
has '"training_loss":' '"held_out_loss":'
run imitate config.json --teacher first --steps 100 --out student
run train config.json --from clone --set fine_tuning.hold_steps=50 --out tuned
run train config.json --sweep gamma=0.9..0.99 --sweep 'epochs=[1,2]' --trials 2 --set evaluation.animation=false --out searched
ls searched/{sweep.json,best.json} >out
mkdir paused && touch paused/pause
run train config.json --steps 1e9 --out paused --json
has '"finished":false'

# Each stored policy acts as it did, and each stored run goes on.
for stored in runs/*; do
  echo "$stored"
  if [[ -e $stored/observations.jsonl ]]; then
    # shellcheck disable=SC2046
    run act "$stored/policy.safetensors" $(grep -q probabilities "$stored/actions.jsonl" && echo --details) <"$stored/observations.jsonl"
    same_numbers out "$stored/actions.jsonl"
  fi
  run train --resume "$stored" --json
  has '"finished":true'
done
run train --resume sweep --json
has '"config":'
