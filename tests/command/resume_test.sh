#!/usr/bin/env bash
# resume_test.sh TANDEM dense|torch
# Pauses, interrupts, starves and damages runs. The second argument is as for command_test.sh.
# shellcheck source=tests/command/checks.sh
source "$(dirname "$0")/checks.sh"
backends=(dense)
[[ $2 == torch ]] && backends+=(torch)
small=(--set 'network.hidden=[9]' --set 'evaluation={"every": 500, "episodes": 1, "final_episodes": 1}')

# A run resumes bit for bit in another process.
for backend in "${backends[@]}"; do
  for preset in dqn-cartpole ddpg-pendulum td3-pendulum sac-pendulum ppo-cartpole impala-cartpole es-cartpole ppo-memory dqn-catch; do
    flags=("$preset" --backend "$backend" --steps 2000 --set environments=1 "${small[@]}")
    [[ $preset == dqn-catch ]] && flags+=(--set update_every=128 --set replay.capacity=1500)
    [[ $preset == *pendulum ]] && flags+=(--set update_every=16 --set warmup_steps=500)
    succeeds train "${flags[@]}" --out whole
    succeeds train "${flags[@]}" --out parts --stop-after 1003 --json
    check test "$(field steps) $(field finished)" = "1003 false"
    check grep -qF ' train --resume parts' err
    check differ whole/checkpoint.safetensors parts/checkpoint.safetensors
    MALLOC_PERTURB_=77 succeeds train --resume parts --json
    check test "$(field steps) $(field finished) $(field backend)" = "2000 true $backend"
    check same_tensors whole parts
    check same_metrics whole parts
    check cmp whole/policy.safetensors parts/policy.safetensors
    rm -r whole parts
  done
done

run="l'été 1"
succeeds train dqn-cartpole --steps 1500 "${small[@]}" --out "$run" --stop-after 1.2e3
eval "set -- $(sed -n 's/.*there: //p' err)"
check test "$1" = "$tandem"
succeeds "${@:2}" --json
check test "$(field steps)" = 1500
succeeds train --resume "$run" --steps 1700 --stop-after 1600
succeeds train --resume "$run/" --backend "${backends[-1]}" --json
check test "$(field steps)" = 1700
check grep -q '"steps": 240' "$run/config.json" # The schedule is still that of 1,500 steps.
succeeds train --resume "$run" --backend dense --json
check test "$(field steps)" = 1700
succeeds train dqn-cartpole "${small[@]}" --seed 9 --from "$run" --stop-after 0 --out child
check cmp child/policy.safetensors "$run/policy.safetensors"
check grep -q "\"from\": \".*/$run\"" child/config.json
refused "'from' only says where a run starts" train --resume child --set from=elsewhere
succeeds train child/config.json --out same --stop-after 0
check cmp same/policy.safetensors "$run/policy.safetensors"
check grep -q '^0,' same/metrics.csv
refused "its network.hidden is [9]" train dqn-cartpole --from "$run" --out orphan
check test ! -e orphan

# A checkpoint, or a run that has nothing else, gives its latest policy.
succeeds train ppo-cartpole --steps 1024 --set evaluation=null --set batch_size=1024 --out latest
check grep -q 'batch_size is 1024, but a rollout has only 512' latest/report.html
mv latest/policy.safetensors expected.safetensors
succeeds eval expected.safetensors --json
expected=$(<out)
for source in latest latest/checkpoint.safetensors; do
  succeeds eval $source --json
  check test "$(<out)" = "$expected"
  succeeds export $source --format header --output latest.h
  succeeds train ppo-cartpole --from $source --stop-after 0 --out "from-${source##*/}"
  check cmp "from-${source##*/}/policy.safetensors" expected.safetensors
done

mkdir game && cp latest/checkpoint.safetensors game && echo '{"window": "800x600"}' >game/config.json
succeeds export game/checkpoint.safetensors --format header --output game.h

cp -r "$run" kept
refused "give a preset" train
refused "excludes" train --resume "$run" --seed 1
refused "no such folder" train --resume nowhere
refused "it has no checkpoint.safetensors" train --resume .
mkdir unborn && cp kept/config.json unborn
succeeds train --resume unborn --steps 5 --json
check test "$(field steps) $(grep -c 'no checkpoint yet' err)" = "5 1"
refused "its network.hidden is [9]" train --resume "$run" --set 'network.hidden=[8]'
refused "its seed is 0" train --resume "$run" --set seed=7
refused "it is at step 1700 already" train --resume "$run" --steps 100
refused "would overwrite" export "$run" --format header --output "$run/checkpoint.safetensors"
refused "would undo the earlier network.hidden" train ppo-cartpole --set 'network.hidden=[8]' --set 'network={}'
refused "cannot have samplers" train ppo-cartpole --threads 2 --set samplers=1 --out again
succeeds train ppo-cartpole --steps 600 --out again
check test "$(grep -c warning err)" -eq 0
succeeds train --resume again --steps 700
check grep -q 'learning_rate is 0 from step 600 on.*learning_rate.steps=700' err
refused "--stop-after is -1" train --resume "$run" --stop-after -1
refused "gamma is set twice, to 0.9 and to 0.8" train ppo-cartpole --set gamma=0.9 --set Gamma=0.8

# A damaged file is refused with what is wrong, by every job that reads one.
for name in policy checkpoint; do
  good=kept/$name.safetensors
  for fault in empty shortened altered foreign newer; do
    cp -r kept bad
    case $fault in
      empty) : ;;
      shortened) head -c -5 $good ;;
      altered) head -c -5 $good && printf 'alien' ;;
      foreign) cat kept/config.json ;;
      newer) LC_ALL=C sed '1s/"version":"[12]"/"version":"3"/' $good ;;
    esac >bad/$name.safetensors
    if [[ $name == policy ]]; then
      refused $fault eval bad
      refused $fault act bad </dev/null
      refused $fault export bad --format header --output bad.h
    else
      refused $fault train --resume bad
    fi
    rm -r bad
  done
done
refused "it is a 'tandem.policy' file" train --resume kept/policy.safetensors

# A failed save leaves the earlier checkpoint whole. A limit on the size of files stands in for a full disk.
(ulimit -f 8 && exec "$tandem" train --resume "$run" --stop-after 0) >out 2>err
check test $? -eq 1
check grep -q 'cannot write .*checkpoint.safetensors: File too large' err
check diff -r --exclude train.log kept "$run"
chmod a-w "$run"
as_user=()
[[ $EUID -eq 0 ]] && as_user=(setpriv --bounding-set=-dac_override)
if "${as_user[@]}" test ! -w "$run"; then
  "${as_user[@]}" "$tandem" train --resume "$run" >out 2>err
  check test $? -eq 2
  check grep -q 'cannot write .*: Permission denied' err
else
  echo "SKIPPED: no folder can be made read-only here"
fi
chmod u+w "$run"
check diff -r --exclude train.log kept "$run"

# A signal pauses a run, which no other process can join meanwhile.
for signal in INT:130 TERM:143; do
  "$tandem" train impala-cartpole --steps 1e9 --threads 2 "${small[@]}" --out long >long.out 2>long.err &
  check await test -e long/policy.safetensors
  refused "another run is training" train --resume long
  kill -s "${signal%:*}" $!
  wait $!
  check test $? -eq "${signal#*:}"
  steps=$(sed -n 's/^Step \([0-9]*\) is saved.*--resume long$/\1/p' long.err)
  check at_least "$steps" 500
  succeeds train --resume long --stop-after 0 --json
  check test "$(field steps)" = "$steps"
  rm -r long
done
# It cuts an evaluation short, and one signal that comes twice over is still the first.
timeout -s INT -k 20 2 "$tandem" train ddpg-pendulum --set 'evaluation={"every": 7, "episodes": 1e7}' --out endless >out 2>err
check grep -q '^Step 7 is saved' err
# A second one ends a run that is stuck, here on a pipe that is full.
mkfifo full && exec 3<>full
dd if=/dev/zero of=full oflag=nonblock bs=1 2>/dev/null
"$tandem" train ddpg-pendulum --out stuck >out 2>&3 &
check await test -e stuck/checkpoint.safetensors
kill -s INT $! && sleep 0.3
check kill -s TERM $!
wait $!
check test $? -eq 143
succeeds train --resume stuck --set evaluation=null --stop-after 5

"$tandem" train ddpg-pendulum --set optimizer=sgd --set learning_rate=1e6 --set checkpoint.every=600 "${small[@]}" --out diverged >out 2>err
check test $? -eq 1
check grep -q 'not finite' err
check grep -q '^Step 600 is saved.*--resume diverged$' err
succeeds eval diverged --episodes 1
cp diverged/checkpoint.safetensors good
succeeds train --resume diverged/checkpoint.diverged.safetensors --stop-after 0 --set evaluation=null
check cmp good diverged/checkpoint.earlier-1.safetensors
succeeds train --resume diverged/checkpoint.earlier-1.safetensors --set learning_rate=1e-4 --steps 1100

# Lines for act may be as untidy as a config.
lines=$'[0, 0, "0.1", 1e0,] // leaning\r\nNULL\r\n\r\n[0, 0, -0.1, -1]'
succeeds act kept <<<$'[0, 0, 0.1, 1]\nnull\n[0, 0, -0.1, -1]'
mv out expected
for encoding in UTF-8 UTF-16LE UTF-16BE; do
  printf '\xEF\xBB\xBF%s' "$lines" | iconv -f UTF-8 -t $encoding >untidy
  succeeds act kept <untidy
  check cmp out expected
done
refused 'line 2: the observation holds "0,1", but a comma' act kept <<<$'null\n[0, 0, "0,1", 1]'
refused "a decimal comma would count as two" act kept <<<'[0, 0, 0,1, 1]'
succeeds act kept <<<'[0,5, -1,25]'
refused "line 1: it is over the limit" act kept </dev/zero
finish
