/* Plays Snake with the exported policy, as a strong and a weak opponent would. It links nothing of
 * Tandem's:
 *
 *     example_snake train snake.json --out run
 *     example_snake export run --format header --output brain.h
 *     cc -O2 -I. play.c snake.c -o play && ./play
 */

#include <stdio.h>

#include "brain.h"
#include "snake.h"

/* Returns -1 if the policy fails. */
static double mean_length(snake* game, float temperature) {
  enum { games = 100, most_moves = 500 };
  brain_sampling sampling = {.temperature = temperature, .seed = 1};
  double total = 0;
  for (int number = 0; number < games; ++number) {
    brain_state state = {0};
    snake_restart(game, (unsigned)number);
    for (int move = 0; move < most_moves; ++move) {
      float view[SNAKE_VIEW_SIZE];
      float turn = 0;
      snake_view(game, view);
      if (brain_sample(&state, view, NULL, &sampling, &turn) != 0) return -1;
      if (snake_move(game, (int)turn) == SNAKE_CRASHED) break;
    }
    total += snake_length(game);
  }
  return total / games;
}

int main(void) {
  snake* game = snake_create(10);
  if (game == NULL || brain_self_test() != 0) return 1;
  const double strong = mean_length(game, 0.25F);
  const double weak = mean_length(game, 5.0F);
  snake_destroy(game);
  printf("Mean length: %.1f at the temperature 0.25, and %.1f at 5.\n", strong, weak);
  return strong > 15 && weak > 1 && weak < strong / 2 ? 0 : 1;
}
