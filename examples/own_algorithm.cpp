// The tandem command with two more algorithms:
//
//     example_own_algorithm train examples/own_algorithm.json
//     example_own_algorithm train examples/expected_sarsa.json

#include <tandem/tandem.hpp>

#include "a2c.hpp"
#include "expected_sarsa.hpp"

int main(int argc, char** argv) {
  tandem::Registry registry;
  registry.add_algorithm<tandem::AgentOf<A2c>>("a2c");
  registry.add_algorithm<tandem::AgentOf<ExpectedSarsa>>("expected-sarsa");
  return tandem::run_command(argc, argv, registry);
}
