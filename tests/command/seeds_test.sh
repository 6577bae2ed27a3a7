#!/usr/bin/env bash
# seeds_test.sh TANDEM
# Several seeds, their reports, and weights that come from elsewhere.
# shellcheck source=tests/command/checks.sh
source "$(dirname "$0")/checks.sh"
flags=(ppo-pendulum --steps 3000 --set 'network.hidden=[8]' --set 'evaluation={"episodes": 1, "final_episodes": 2}')
groups() { grep -o '{"label":"[^"]*"' "$1" | cut -d '"' -f 4 | xargs; }

succeeds train "${flags[@]}" --seed 9 --seeds 4 --threads 2 --out many --stop-after 1000 --json
check grep -q '"finished":false,"iqm"' out
check grep -q 'tandem train --resume many$' err
rm many/seed-12/{checkpoint.safetensors,metrics.csv,events.*} # As if it had not had its turn.
succeeds report many
check test "$(grep -o '{"seed":"' many/report.html | wc -l)" -eq 4
succeeds train --resume many --set checkpoint.seconds=77 --json
check grep -q '"seconds": 77' many/seed-12/config.json
mv out many.json
for seed in 9 10 11 12; do
  succeeds train "${flags[@]}" --seed $seed --out "one-$seed" --json
  check same_tensors "one-$seed" many/seed-$seed
  check same_metrics "one-$seed" many/seed-$seed
  field mean_return >>scores
done
cp many.json out
check awk -v iqm="$(field iqm)" 'NR == 2 || NR == 3 { sum += $1 } END { exit (sum / 2 - iqm) ^ 2 > 1e-12 }' <(sort -g scores)
succeeds train --resume many
check grep -qE '^Interquartile mean -[0-9.]+ over 4 seeds; 95% confidence interval -[0-9.]+ to -[0-9.]+\.$' out
check test "$(groups many/report.html)" = many

refused "already holds a run" train ppo-cartpole --out many
refused "holds several seeds; give one of them, such as many/seed-9" eval many
refused "--seeds is 0" train ppo-cartpole --seeds 0
refused "excludes" train --resume many --seeds 2
refused "ddpg, td3 or sac" train dqn-cartpole --set env=Pendulum-v1 --seeds 2
check test ! -e runs
head -c 100 one-9/checkpoint.safetensors >many/seed-10/checkpoint.safetensors
"$tandem" train --resume many --steps 4000 >out 2>err
check test $? -eq 2
check grep -q '^seed 10: error: .*shortened' err
check grep -q '"steps": 4000' many/seed-12/config.json

succeeds train dqn-cartpole --steps 300 --out '<b>'
succeeds report one-9 one-10 '<b>' one-9/
check test "$(groups report.html)" = 'one-9 and 1 more u003cb>'
check grep -q '"task":"CartPole-v1"' report.html
cp -r one-9 again
succeeds report one-9 again
check test "$(groups report.html)" = 'one-9 again'
refused "no such folder" report one-9 nowhere
refused "would overwrite" report one-9 --output one-9/metrics.csv
echo '9999,1;5' >>one-9/metrics.csv
refused "one-9/metrics.csv, line 42: it is not one number" report one-9

succeeds import "${flags[@]}" --weights one-10/policy.safetensors --output copy.safetensors
check cmp copy.safetensors one-10/policy.safetensors
refused "would overwrite" import "${flags[@]}" --weights copy.safetensors --output copy.safetensors
refused "does not fit the config's policy: 'hidden.0.bias' has the shape" import ppo-pendulum --weights copy.safetensors --output other
finish
