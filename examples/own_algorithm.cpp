// The tandem command with one more algorithm:
//
//     example_own_algorithm train examples/own_algorithm.json

#include <tandem/tandem.hpp>

#include "a2c.hpp"

int main(int argc, char** argv) {
  tandem::Registry registry;
  registry.add_algorithm<tandem::A2c<>>("a2c");
  return tandem::run_command(argc, argv, registry);
}
