// Runs a command, then prints the most memory that it held, in MB. For Linux.

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>

int main(int argc, char** argv) {
  pid_t child = 0;
  if (argc < 2 || posix_spawnp(&child, argv[1], nullptr, nullptr, argv + 1, environ) != 0) {
    std::cerr << "usage: benchmark_memory PROGRAM [ARGS...]\n";
    return 2;
  }
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) != child || status != 0) return 1;
  std::cout << static_cast<double>(usage.ru_maxrss) * 1024 / 1e6 << '\n';
}
