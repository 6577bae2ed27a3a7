#include "snake.h"

#include <stdlib.h>

struct snake {
  int side, length, food;
  int x, y, dx, dy; /* The head, and where it is going. */
  int* cells;       /* For how many more moves the body covers each. */
  unsigned long long random;
};

snake* snake_create(int side) {
  snake* game = calloc(1, sizeof(snake));
  if (game == NULL) return NULL;
  game->side = side;
  game->cells = calloc((size_t)side * (size_t)side, sizeof(int));
  if (game->cells != NULL) return game;
  free(game);
  return NULL;
}

void snake_destroy(snake* game) {
  if (game != NULL) free(game->cells);
  free(game);
}

/* On a full board it goes under the snake, which can then only crash. */
static void place_food(snake* game) {
  const int count = game->side * game->side;
  do {
    game->random = game->random * 6364136223846793005ULL + 1442695040888963407ULL;
    game->food = (int)(game->random >> 33U) % count;
  } while (game->cells[game->food] > 0 && game->length < count);
}

static int is_blocked(const snake* game, int x, int y) {
  return x < 0 || y < 0 || x >= game->side || y >= game->side ||
         game->cells[y * game->side + x] > 0;
}

void snake_restart(snake* game, unsigned long long seed) {
  for (int i = 0; i < game->side * game->side; ++i) game->cells[i] = 0;
  game->x = game->y = game->side / 2;
  game->dx = game->length = game->cells[game->y * game->side + game->x] = 1;
  game->dy = 0;
  game->random = seed;
  place_food(game);
}

snake_event snake_move(snake* game, int turn) {
  const int dx = turn == 0 ? game->dx : -turn * game->dy;
  const int dy = turn == 0 ? game->dy : turn * game->dx;
  if (is_blocked(game, game->x + dx, game->y + dy)) return SNAKE_CRASHED;
  game->x += game->dx = dx;
  game->y += game->dy = dy;
  const int head = game->y * game->side + game->x;
  const int ate = head == game->food;
  for (int i = 0; !ate && i < game->side * game->side; ++i) game->cells[i] -= game->cells[i] > 0;
  game->cells[head] = game->length += ate;
  if (!ate) return SNAKE_MOVED;
  place_food(game);
  return SNAKE_ATE;
}

void snake_view(const snake* game, float* view) {
  const int food_x = game->food % game->side - game->x;
  const int food_y = game->food / game->side - game->y;
  for (int ahead = -3; ahead <= 3; ++ahead) {
    for (int right = -3; right <= 3; ++right) {
      *view++ = (float)is_blocked(game, game->x + ahead * game->dx - right * game->dy,
                                  game->y + ahead * game->dy + right * game->dx);
    }
  }
  view[0] = (float)(food_x * game->dx + food_y * game->dy) / 2;
  view[1] = (float)(food_y * game->dx - food_x * game->dy) / 2;
}

int snake_length(const snake* game) { return game->length; }
