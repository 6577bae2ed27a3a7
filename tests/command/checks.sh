# Sourced by the command's tests, whose first argument is the command. They run in a scratch folder.
set -uo pipefail
tandem=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit 1
failures=0

check() {
  "$@" && return
  echo "FAILED at line ${BASH_LINENO[-2]}: $*"
  cat out err
  failures=$((failures + 1))
}
succeeds() {
  "$tandem" "$@" >out 2>err
  check test $? -eq 0
}
# refused WORDS ARGS...: status 2, one line that holds the words, and no output.
refused() {
  "$tandem" "${@:2}" >out 2>err
  check test $? -eq 2
  check grep -qF -- "$1" err
  check test "$(wc -l <err)" -eq 1 -a ! -s out
}
field() { sed -E "s/.*\"$1\":\"?([^,\"}]*).*/\1/" out; }
at_least() { awk -v value="$1" -v bar="$2" 'BEGIN { exit !(value + 0 >= bar && value ~ /^-?[0-9]/) }'; }
differ() { ! cmp -s "$1" "$2"; }

# A run's checkpoint without its metadata.
tensors() {
  local file=$1/checkpoint.safetensors size
  size=$(od -An -N8 -tu8 "$file") || return
  head -c $((8 + size)) "$file" | tail -c +9 | sed -E 's/^.*"train_seconds":"[^"]*"\}//; s/ *$//'
  tail -c +$((9 + size)) "$file"
}
same_tensors() { [[ -s $1/checkpoint.safetensors ]] && cmp <(tensors "$1") <(tensors "$2"); }

# A run's metrics without the columns of times.
metrics() {
  awk -F , 'NR == 1 { split($0, names) } { for (i = 1; i <= NF; i++) if (names[i] !~ /^time.(fps|time)/) printf "%s,", $i; print "" }' "$1/metrics.csv"
}
same_metrics() { [[ -s $1/metrics.csv ]] && cmp <(metrics "$1") <(metrics "$2"); }

# Waits for a condition, for at most a minute.
await() {
  local tries
  for ((tries = 0; tries < 6000; tries++)); do
    "$@" && return
    sleep 0.01
  done
  return 1
}

finish() {
  echo "$failures checks failed"
  [[ $failures -eq 0 ]]
}
