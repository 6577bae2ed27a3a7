#include "tandem/run/command.hpp"

int main(int argc, char** argv) { return tandem::run_command(argc, argv); }
