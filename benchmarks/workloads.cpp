// The tandem command, with the environments that the configs in workloads/ train on.

#include "slideshows.hpp"

int main(int argc, char** argv) {
  return tandem::run_command(argc, argv, tandem::benchmark::with_slideshows());
}
