#!/usr/bin/env bash
# kernel_symbols.sh NM SET OBJECT
# A kernel object may share no symbol with another, or the linker could give one instruction set's
# code to all. Nor may it allocate, or run code at start-up, before the processor has been checked.
set -euo pipefail
symbols=$("$1" --demangle "$3")
grep -q "kernels_$2" <<<"$symbols" || { echo "no kernel table in $3"; exit 1; }

status=0
complain() {
  [[ -z $2 ]] && return
  printf '%s:\n%s\n' "$1" "$2"
  status=1
}
complain "Shared symbols" "$(grep -E '^[0-9a-f]+ [A-Zu] ' <<<"$symbols" | grep -vE "tandem_eigen_$2|tandem::detail::$2::|kernels_$2|DW\.ref|__clang_call_terminate" || true)"
complain "Calls out" "$(grep -E '^ +U ' <<<"$symbols" | grep -vE ' (mem(cpy|set|move)|__stack_chk_.*|_GLOBAL_OFFSET_TABLE_|__gxx_personality.*)$' || true)"
# Any processor can run the baseline's, and on Arm GCC gives it an empty one.
[[ $2 == baseline ]] || complain "Start-up code" "$(grep '_GLOBAL__sub_I' <<<"$symbols" || true)"
exit $status
