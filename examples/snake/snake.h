/* A game of Snake that knows nothing of Tandem. */

#ifndef SNAKE_H
#define SNAKE_H

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming, performance-enum-size) */

/* The 7x7 cells around the head, and how far the food is ahead and to the right. */
enum { SNAKE_VIEW_SIZE = 7 * 7 + 2 };
typedef enum { SNAKE_MOVED, SNAKE_ATE, SNAKE_CRASHED } snake_event;
typedef struct snake snake;

/* NOLINTEND(modernize-use-using, readability-identifier-naming, performance-enum-size) */

/* On a board of `side` by `side` cells. Returns null if there is no memory. */
snake* snake_create(int side);
void snake_destroy(snake* game);
void snake_restart(snake* game, unsigned long long seed);
/* `turn` is -1 for left, 0 for straight on and 1 for right. */
snake_event snake_move(snake* game, int turn);
/* Writes SNAKE_VIEW_SIZE numbers, as the snake sees them. */
void snake_view(const snake* game, float* view);
int snake_length(const snake* game);

#ifdef __cplusplus
}
#endif

#endif
