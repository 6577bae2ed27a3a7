#!/usr/bin/env bash
# games_test.sh TANDEM: training, matches and shipping, for games.
source "$(dirname "$0")/checks.sh"

cat >board.json <<'JSON'
{"algorithm": "ppo", "env": "ConnectFour-v0", "steps": 40000, "environments": 32, "self_play": {},
 "network": {"hidden": [32]}, "learning_rate": 0.003, "batch_size": 256, "epochs": 3, "rollout_steps": 1024}
JSON
succeeds train board.json --out whole --json
scored=$(field mean_return)
check grep -q self_play/elo whole/metrics.csv
check grep -q 'Elo rating' whole/report.html
succeeds train board.json --out parts --stop-after 17000
succeeds train --resume parts
check same_tensors whole parts
check same_metrics whole parts

succeeds eval whole --json
check test "$(field mean_return)" = "$scored"
succeeds eval whole --opponent minimax --json --animation board.gif
check test "$(field mean_return)" != "$scored" -a -s board.gif
succeeds match whole random --games 300 --json
check at_least "$(field score)" 0.7
check test $(($(field wins) + $(field draws) + $(field losses))) -eq 300
losses=$(field losses)
succeeds match random whole/policy.safetensors --games 300 --json
check test "$(field wins)" -eq "$losses"
succeeds match whole whole --random-opening 0
check grep -q 'only 2 of the games differ' err
succeeds match minimax random --env ConnectFour-v0 --games 20
check grep -q '95% confidence interval' out
refused "give the game with --env" match minimax random
refused "Did you mean 'minimax'" match whole minimx
refused "for a saved policy" match minimax whole --temperature 1
refused "games is 0" match whole random --games 0
refused "needs a game" match whole random --env CartPole-v1
refused "needs a game" eval whole --opponent random --env CartPole-v1

# A finished run is an opponent, and a start.
succeeds train board.json --out next --steps 3000 --from whole --set self_play=null --set players.second=whole
cp next/policy.safetensors whole
cd next || exit 1
succeeds train --resume . --steps 4000
check grep -q "not those that the run had before" err
cd ..
refused "these learners meet each other" train board.json --sweep gamma=0.9..0.99
refused "self_play needs a game" config ppo-cartpole --set self_play={}

cat >fight.json <<'JSON'
{"defaults": "auto", "env": "TeamFight-v0", "steps": 2000, "evaluation": {"every": 1000, "final_episodes": 8, "keep": 1},
 "players": {"blue": "nearest", "red_0": {"learner": "scout"}, "red": {"learner": "guard"}}}
JSON
succeeds train fight.json --out team --json
scored=$(field mean_return)
check grep -q 'critic_only = \["state"\]' err
check test -s team/scout.policy.safetensors -a -s team/guard.latest.safetensors -a ! -e team/policy.safetensors
check test "$(find team/policies -name '*.step-*' | wc -l)" -eq 2
check grep -q train/scout/value_loss team/metrics.csv
succeeds eval team --episodes 8 --json
check test "$(field mean_return)" = "$scored"
succeeds match team nearest --games 20 --json
losses=$(field losses)
succeeds match nearest team --games 20 --json
check test "$(field wins)" -eq "$losses"
refused "cannot meet" match team team
succeeds config fight.json --set players.red_0=null
check test "$(grep -c scout out)" -eq 0
succeeds train team/config.json --out again --from team
refused "such as team/guard.policy.safetensors" export team --format onnx --output team.onnx
refused "several learners" eval team/checkpoint.safetensors
succeeds export team/scout.policy.safetensors --format header --output scout.h
succeeds act team/scout.policy.safetensors <<<"{\"observation\": [$(printf '0,%.0s' {1..23})0], \"mask\": [0,0,0,1,0,0,0,0]}"
check test "$(cat out)" = 3
refused "unknown player 'nearst'" train fight.json --out failed --set players.blue=nearst
check test ! -e failed/config.json
finish
