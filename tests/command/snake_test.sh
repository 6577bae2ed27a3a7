#!/usr/bin/env bash
# snake_test.sh EXAMPLE_SNAKE C_COMPILER: the steps that examples/snake/play.c lists.
here=$(cd "$(dirname "$0")" && pwd)
source "$here/checks.sh"
example=$here/../../examples/snake

succeeds train "$example/snake.json" --out run
succeeds export run --format header --output brain.h
check "$2" -std=c99 -O2 -Wall -Wextra -Werror -I. "$example/play.c" "$example/snake.c" -o play
check ./play
check test "$(wc -l <"$example/train.cpp")" -lt 60
finish
