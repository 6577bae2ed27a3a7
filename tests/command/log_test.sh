#!/usr/bin/env bash
# log_test.sh TANDEM: --log-level, and a run's train.log.
# shellcheck source=tests/command/checks.sh
source "$(dirname "$0")/checks.sh"
short=(train ppo-cartpole --steps 600 --set evaluation.final_episodes=2)
lacks() { ! grep -q "$@"; }

succeeds "${short[@]}" --out usual
check grep -q '^Training ppo' err
check lacks 'saved step' err
check grep -qE '^[0-9-]{10} [0-9:.]{12} \[info\] Training ppo' usual/train.log
check grep -qF '[debug] saved step 600' usual/train.log
check grep -qF '[info] Finished at step 600. Mean return' usual/train.log

succeeds "${short[@]}" --out verbose --log-level DEBUG
check grep -q '^debug: saved step 600' err

# The level hides neither the result nor anything in the file.
succeeds "${short[@]}" --out quiet --log-level warning
check test ! -s err
check grep -q '^Trained for 600 steps' out
check test "$(wc -l <quiet/train.log)" -eq "$(wc -l <usual/train.log)"

# A resume appends, even what it logs before it starts.
succeeds train --resume quiet --steps 900 --set environments=3 --log-level warning
check grep -q '^warning: the checkpoint has another number' err
check lacks Resuming err
check grep -qF '[info] Training' quiet/train.log
check grep -qF '[warning] the checkpoint has another number' quiet/train.log

# A resume that is refused leaves the file as it was.
cp quiet/train.log before
refused "cannot change" train --resume quiet --set seed=5
check cmp before quiet/train.log

"$tandem" train ddpg-pendulum --out failed --set learning_rate=1e15 --set optimizer=sgd --log-level error >out 2>err
check test $? -eq 1 -a "$(wc -l <err)" -eq 1
check grep -q 'not finite' failed/train.log

succeeds "${short[@]}" --seeds 2 --out seeds
check grep -q '^seed 1: Training' err
check grep -qF '[info] Training ppo on CartPole-v1 (seed 1,' seeds/seed-1/train.log

mkdir -p blocked/train.log
succeeds "${short[@]}" --out blocked
check test "$(grep -c "^warning: the run's log is incomplete" err)" -eq 1

succeeds export usual --format header --output policy.h --log-level error
check test ! -s err
refused "Did you mean 'warning'?" list --log-level warnin
refused "Choose from" list --log-level critical
finish
