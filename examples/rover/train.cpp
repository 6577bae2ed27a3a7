#include <iostream>

#include "rover.hpp"

int main(int argc, char** argv) {
  const tandem::CheckReport report = tandem::check_environment(Rover());
  for (const std::string& warning : report.warnings) std::cerr << "warning: " << warning << '\n';
  for (const std::string& error : report.errors) std::cerr << "error: " << error << '\n';
  if (!report.passed()) return 1;

  tandem::Registry registry;
  registry.add_environment("Rover", [] { return Rover(); });
  return tandem::run_command(argc, argv, registry);
}
