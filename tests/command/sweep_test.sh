#!/usr/bin/env bash
# sweep_test.sh TANDEM
# A sweep's stages, its winner, its report and its resume.
# shellcheck source=tests/command/checks.sh
source "$(dirname "$0")/checks.sh"
flags=(ppo-cartpole --steps 9216 --set 'network.hidden=[8]' --set 'evaluation={"episodes": 1, "final_episodes": 4}')
ranges=(--sweep learning_rate.from=1e-7..0.1 --sweep 'epochs=[2, 4]' --trials 7)
last_step() { sed -nE 's/.*(Paused|Finished) at step ([0-9]+).*/\2/p' "$1/train.log" | tail -n 1; }
trials_at() { for trial in "$1"/trial-*; do [[ $(last_step "$trial/seed-1") -eq $2 ]] && echo; done | wc -l; }

succeeds train "${flags[@]}" "${ranges[@]}" --out whole --json
check test "$(trials_at whole 1024) $(trials_at whole 3072) $(trials_at whole 9216)" = '4 1 2'
# A logarithmic range has one trial in each of its six decades, and only the higher rates learn.
check test "$(grep -o 'from=[^"]*' whole/sweep.json | awk -F = '{ print int(-log($2) / log(10)) }' | sort | xargs)" = '1 2 3 4 5 6'
check at_least "$(grep -A 3 '"learning_rate"' whole/best.json | sed -n 's/.*"from": \(.*\),/\1/p')" 0.001
check test "$(cd whole/best && echo seed-*)" = 'seed-2 seed-3 seed-4'
check test "$(grep -o '"trial":{' whole/report.html | wc -l)" -eq 7
winner=$(field trial)
succeeds train whole/best.json --out again
check same_tensors again "whole/$winner/seed-0"

"$tandem" train "${flags[@]}" "${ranges[@]}" --out parts >out 2>err &
check await test -e parts/trial-2/seed-0/checkpoint.safetensors
kill -KILL $!
wait
succeeds train --resume parts --threads 2
check grep -q "^The best is $winner: " out
check cmp parts/sweep.json whole/sweep.json
check same_tensors parts/best/seed-4 whole/best/seed-4

# A trial that diverges drops out.
succeeds train "${flags[@]}" --set optimizer=sgd --set max_gradient_norm=null --sweep 'learning_rate=[1e15]' --seeds 1 --out wild --json
check test "$(field trial)" = trial-0
check grep -q '^trial-1, seed 0: error: ' err

check grep -q '"threads": 1,' parts/best.json

# Nobody drops out before the first update, or for a tie.
succeeds train "${flags[@]}" --set rollout_steps=2048 --sweep 'network.hidden=[[3], [4], [5]]' --seeds 1 --out idle
check grep -q 'Training 4 trials up to step 3072' err
succeeds train "${flags[@]}" --sweep 'checkpoint.seconds=[70, 80, 90]' --seeds 1 --out tied
check grep -q 'Training 4 trials up to step 9216' err

# A sweep that is paused says so, and has no winner yet.
mkdir held && touch held/pause
succeeds train "${flags[@]}" "${ranges[@]}" --out held --json
check test "$(field finished)" = false -a ! -e held/best.json

# A config may have the record's name.
mkdir own && echo '{"defaults": "auto", "env": "CartPole-v1", "steps": 300}' >own/sweep.json
succeeds train own/sweep.json --out own/runs/one
check test -s own/runs/one/report.html
check grep -q '^  algorithm = "ppo": ' err
refused "without looking at that policy" train own/sweep.json --from again

refused "can change only --threads, not gamma" train --resume whole --set gamma=0.5
refused "already holds a run" train "${flags[@]}" "${ranges[@]}" --out whole
refused "needs a rising range or a list" train ppo-cartpole --sweep gamma=0.99..0.9
refused "needs a rising range or a list" train ppo-cartpole --sweep gamma=0.9
refused "cannot try gamma=" train ppo-cartpole --sweep gamma=0.5..2.0
refused "Did you mean 'gamma'" train ppo-cartpole --sweep gama=0.5..1.0
refused "would not be comparable" train ppo-cartpole --sweep 'env.kwargs.length=[1, 2]'
refused "has both gamma and gamma" train ppo-cartpole --sweep 'gamma=[0.5]' --sweep 'Gamma=[0.9]'
refused "has both learning_rate and learning_rate.from" train ppo-cartpole --sweep 'learning_rate=[0.1]' --sweep 'learning_rate.from=[0.1]'
refused "ranks its trials by their return" train ppo-cartpole --sweep 'gamma=[0.5]' --set evaluation=null
refused "requires --sweep" train ppo-cartpole --trials 4
check test ! -e runs
echo '{"version": 2}' >whole/sweep.json
refused "is not a sweep's record" train --resume whole
finish
