#!/usr/bin/env bash
# imitation_test.sh TANDEM: recording, cloning, teachers, fine-tuning and logged steps.
source "$(dirname "$0")/checks.sh"

cat >swing.json <<'JSON'
{"algorithm": "sac", "env": "Pendulum-v1", "steps": 600, "network": {"hidden": [16]}, "batch_size": 16,
 "warmup_steps": 50, "normalize_observations": true, "imitation": {"batch_size": 32},
 "evaluation": {"episodes": 1, "final_episodes": 2}}
JSON
succeeds train swing.json --out teacher
succeeds record teacher --episodes 5 --output play.jsonl
check test "$(wc -l <play.jsonl)" -eq 1000
refused "exists already" record teacher --episodes 1 --output play.jsonl

# resumes NAME STEP ARGS...: a run that is paused at that step ends as one that is not.
resumes() {
  succeeds "${@:3}" --out "$1-parts" --stop-after "$2"
  succeeds train --resume "$1-parts"
  succeeds "${@:3}" --out "$1" --json
  check same_tensors "$1" "$1-parts"
  check same_metrics "$1" "$1-parts"
  check cmp "$1/policy.safetensors" "$1-parts/policy.safetensors"
}
resumes clone 250 imitate swing.json --data play.jsonl --steps 600
check at_least 0.01 "$(field held_out_loss)"
resumes student 330 imitate swing.json --teacher teacher --steps 600 --set environments=2
resumes tuned 250 train swing.json --from clone
check grep -q train/hold tuned/metrics.csv
resumes mixed 330 train swing.json --set replay.demonstrations=play.jsonl
check differ mixed/policy.safetensors teacher/policy.safetensors
resumes offline 330 train swing.json --set replay.demonstrations=play.jsonl --set replay.demonstration_share=1
succeeds export clone --format header --output clone.h
refused "cannot change on a resume" train --resume tuned --set fine_tuning.hold_steps=0

# The steps of a resumed clone are its own, and other line endings change nothing.
sed 's/$/\r\n/; 1s/^/\xEF\xBB\xBF/' play.jsonl >windows.jsonl
succeeds imitate swing.json --data windows.jsonl --steps 250 --out longer
succeeds train --resume longer --steps 600
check cmp longer/policy.safetensors clone/policy.safetensors
succeeds imitate clone/config.json --out again --set learning_rate=0.1
check grep -q imitation.learning_rate err
check cmp again/policy.safetensors clone/policy.safetensors

# A resumed run notices that what it learns from has changed.
sed -i 1d play.jsonl
refused "other demonstrations" train --resume clone --steps 700
succeeds train --resume mixed --steps 700
check grep -q "has changed since" err
cp tuned/policy.safetensors teacher/policy.safetensors
succeeds train --resume student --steps 700
check grep -q "the teacher is not" err

echo '{"algorithm": "ppo", "spaces": {"observation": {"type": "box", "shape": [3]},
  "action": {"type": "box", "shape": [1], "low": -2, "high": 2}}}' >spaces.json
succeeds imitate spaces.json --data play.jsonl --steps 100 --out blind
check test -s blind/policy.safetensors
check test "$(grep -c "ends early" err)" -eq 0
succeeds imitate spaces.json --data play.jsonl --set imitation.patience=1 --out early
check grep -q "ends early" err
refused "--data FILE" imitate swing.json
refused "--data is for '" train swing.json --data=play.jsonl
refused "goes on with a paused cloning" imitate --resume clone
refused "is for '" train swing.json --set Imitation.data=play.jsonl
refused "is for '" train swing.json --set 'imitation= {"data": "play.jsonl"}'
sed 's/"imitation"/"Imitation"/; s/"data"/"Data"/' clone/config.json >loud.json
succeeds train loud.json --steps 10 --out loud
check grep -q "leaves 'imitation' aside" err
succeeds imitate swing.json --data play.jsonl --set Steps=7 --out seven --json
check test "$(field steps)" = 7
refused "not expected" train swing.json --date play.jsonl
refused "spaces are not enough" imitate spaces.json --teacher teacher --out none
sed '7s/"action"/"act"/' play.jsonl >bad.jsonl
refused "bad.jsonl, line 7" imitate swing.json --data bad.jsonl --out none
finish
