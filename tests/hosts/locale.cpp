// The tandem command in a host whose C and C++ locales come from the environment.

#include <cstdio>
#include <iostream>
#include <locale>
#include <sstream>
#include <tandem/command/command.hpp>

int main(int argc, char** argv) {
  std::locale::global(std::locale(""));  // Sets the C locale too.
  for (std::ios* stream : std::initializer_list<std::ios*>{&std::cin, &std::cout, &std::cerr})
    stream->imbue(std::locale());
  if (argc > 1) return tandem::run_command(argc, argv);
  std::printf("%.1f ", 0.5);
  std::cout << 1234.5 << '\n';
}
