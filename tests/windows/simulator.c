/* A simulator that misbehaves as its first argument says: "exit" or "hang". Before that it prints
 * its other arguments, and before it hangs it starts a copy of itself. */

#include <process.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

int main(int argc, char** argv) {
  for (int i = 2; i < argc; ++i) fprintf(stderr, "<%s>", argv[i]);
  if (argc > 1 && strcmp(argv[1], "exit") == 0) return 7;
  if (argc > 1) _spawnl(_P_NOWAIT, argv[0], argv[0], NULL);
  fputs(argc > 1 ? "" : "[the copy runs]", stderr);
  fflush(stderr);
  Sleep(600000);
  return 0;
}
