#!/usr/bin/env bash
# code_test.sh TANDEM COMPILER
# Each block of C++ in the manual either quotes an example, its lines in order, or is compiled here
# as the body of a function. Each config in it is checked, and each link within the project.
here=$(cd "$(dirname "$0")" && pwd)
source "$here/../command/checks.sh"
compiler=$2
root=$here/../..
mapfile -t pages < <(find "$root/README.md" "$root/docs" -name '*.md' | sort)

# A file for each block, which starts with its place.
awk '/^```(cpp|json|cmake)$/ { out = sprintf("block%03d.%s", ++count, substr($0, 4)); print FILENAME ":" FNR + 1 >out; next }
     /^```/ { out = "" }
     out { print >out }' "${pages[@]}"

quotes_an_example() {
  find "$root/examples" -type f -exec awk '
    { gsub(/^ +| +$/, "") }
    NR == FNR { if (FNR > 1 && $0 != "") wanted[++size] = $0; next }
    FNR == 1 { found = 0 }
    found < size && $0 == wanted[found + 1] && ++found == size { quoted = 1 }
    END { exit !quoted }' "$1" {} +
}

cp "$root/tests/docs/context.hpp" all.cpp
for block in block*.cpp; do
  quotes_an_example "$block" && continue
  IFS=: read -r page line <"$block"
  grep -h '^#include' "$block" >>all.cpp
  printf 'void %s() {\n#line %s "%s"\n%s\n}\n' "${block%.*}" "$line" "$page" "$(sed '1d; s/^#include.*//' "$block")" >>all.cpp
done
touch out err
check grep -q '^void block' all.cpp
check "$compiler" -std=c++20 -fsyntax-only -I"$root/include" all.cpp

configs=0
for block in block*.json; do
  grep -qE '"(algorithm|defaults)"' "$block" && ! quotes_an_example "$block" || continue
  sed '1s|^|// |' "$block" >config.json
  succeeds config config.json
  configs=$((configs + 1))
done
check test $configs -gt 0

anchors() { sed -nE 's/^#+ //p' "$1" | tr '[:upper:] ' '[:lower:]-' | tr -cd '[:alnum:]_\n-'; }
leads_somewhere() {
  local file=${2%%#*} anchor=
  [[ $2 == *'#'* ]] && anchor=${2#*#}
  file=$(dirname "$1")/${file:-$(basename "$1")}
  [[ -e $file ]] && { [[ -z $anchor ]] || grep -qx -- "$anchor" <(anchors "$file"); }
}
: >out 2>err
for page in "${pages[@]}"; do
  while read -r link; do
    check leads_somewhere "$page" "$link"
  done < <(sed '/^```/,/^```/d' "$page" | grep -oE '\]\([^):]+\)' | sed -E 's/^\]\(|\)$//g')
done
finish
