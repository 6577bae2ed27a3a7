#include "io/spaces_json.hpp"
#include "support/testing.hpp"

namespace tandem::test {

TEST_CASE("A file of weights may have null for its metadata", "[io]") {
  const ScratchFolder folder;
  const std::string header =
      R"({"__metadata__":null,"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}})";
  const std::uint64_t size = header.size();
  const float value = 1.5;
  std::ofstream(folder / "weights", std::ios::binary)
      << std::string_view(reinterpret_cast<const char*>(&size), sizeof(size)) << header
      << std::string_view(reinterpret_cast<const char*>(&value), sizeof(value));
  CHECK(load_weights(folder / "weights") == Weights{{"w", {{1}, {1.5}}}});
}

TEST_CASE("Integers with equal counts may each have their own start", "[io]") {
  const EnvironmentSpec spec = detail::read_spaces(detail::parse_json(
      R"({"observation": {"type": "multi_discrete", "counts": [3, 3], "starts": [0, 0]},
          "action": {"type": "multi_discrete", "counts": [3, 3], "starts": [-1, 5]}})",
      "the spaces"));
  CHECK(spec.observation == MultiDiscrete({3, 3}));
  CHECK(spec.action == Space({Field{"", Kind::integer, {2}, {-1, 5}, {1, 7}}}));
}

}  // namespace tandem::test
