// libFuzzer's entry points. TANDEM_READER names the reader, whose examples go into corpus/ in the
// working directory.

#include <fstream>

#include "fuzz/readers.hpp"
#include "platform/system.hpp"

// NOLINTBEGIN(readability-identifier-naming)

namespace {

const tandem::test::Reader& chosen() {
  static const auto all = tandem::test::readers(std::filesystem::current_path());
  static const auto& reader = all.at(tandem::detail::environment_variable("TANDEM_READER"));
  return reader;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  std::filesystem::create_directory("corpus");
  int number = 0;
  for (const std::string& example : chosen().examples())
    std::ofstream("corpus/example-" + std::to_string(++number), std::ios::binary) << example;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  chosen().read({data, size});
  return 0;
}

// NOLINTEND(readability-identifier-naming)
