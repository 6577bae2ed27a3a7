#include "fuzz/readers.hpp"

#include "support/testing.hpp"

namespace tandem::test {

TEST_CASE("Each reader accepts its examples, and accepts or refuses any change to them", "[io]") {
  const ScratchFolder folder;
  Random random(1);
  for (const auto& [name, reader] : readers(folder / "")) {
    INFO(name);
    const std::vector<std::string> examples = reader.examples();
    for (const std::string& example : examples) CHECK(reader.read(example));
    int refused = 0;
    for (int trial = 0; trial < 200; ++trial) {
      std::string input = examples[trial % examples.size()];
      // The numbers of a tensor file are at its end.
      const double share = random.uniform();
      input[input.size() - 1 -
            random.below(
                1 + static_cast<Index>(share * share * static_cast<double>(input.size() - 1)))] =
          static_cast<char>(random.bits());
      refused += reader.read(input) ? 0 : 1;
    }
    CHECK(refused > 0);
  }
}

}  // namespace tandem::test
