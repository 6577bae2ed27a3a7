#!/usr/bin/env bash
# memory_test.sh TANDEM
# A large agent trains and resumes under a limit on memory that is not far above its own estimate.
# shellcheck source=tests/command/checks.sh
source "$(dirname "$0")/checks.sh"

echo '{"algorithm": "dqn", "env": "CartPole-v1", "steps": 8, "warmup_steps": 5, "batch_size": 2,
       "network": {"hidden": [3000, 3000]}, "replay": {"capacity": 100},
       "evaluation": {"every": 4, "episodes": 1, "final_episodes": 1}}' >config.json
(
  ulimit -v 100000
  "$tandem" train config.json --out run >out 2>err
)
check grep -q 'training this agent needs' err
estimate=$(sed -E 's/.*needs ([0-9]+) bytes.*/\1/' err)

ulimit -v $((estimate * 13 / 10 / 1024))
succeeds train config.json --out run
succeeds train --resume run --steps 12
finish
