#include <bit>
#include <charconv>

#include "support/testing.hpp"

namespace tandem::test {
namespace {

/// The bits of the number, the letters that it took, and the error.
using RealReading = std::tuple<std::uint64_t, std::ptrdiff_t, std::errc>;

template <class Read>
RealReading reading_by(const Read& read, std::string_view word) {
  double value = 7;
  const auto [end, error] = read(word.data(), word.data() + word.size(), value);
  return {std::bit_cast<std::uint64_t>(value), end - word.data(), error};
}

void check_reads(std::string_view word, double value, std::ptrdiff_t letters,
                 std::errc error = {}) {
  INFO(word);
  CHECK(reading_by(detail::read_real, word) ==
        RealReading{std::bit_cast<std::uint64_t>(value), letters, error});
}

}  // namespace

TEST_CASE("A real number is read up to where it ends, and a wrong one changes nothing", "[core]") {
  check_reads("1.25e3,", 1250, 6);
  check_reads("-.5", -0.5, 3);
  check_reads("-0", -0.0, 2);
  check_reads("3.E-2", 0.03, 5);
  check_reads("2e+", 2, 1);
  check_reads("0x10", 0, 1);
  check_reads("-Infinity", -std::numeric_limits<double>::infinity(), 9);
  check_reads("5e-324", std::numeric_limits<double>::denorm_min(), 6);
  for (const char* word : {"", ".", "-", "+1", " 1", "e5"})
    check_reads(word, 7, 0, std::errc::invalid_argument);
  check_reads("1e309", 7, 5, std::errc::result_out_of_range);
  check_reads("1e-99999999999999999999", 7, 23, std::errc::result_out_of_range);
}

TEST_CASE("Every double comes back from its text", "[core]") {
  for (int trial = 0; trial < 5000; ++trial) {
    const auto value = std::bit_cast<double>(detail::scramble(trial));
    if (std::isnan(value)) continue;
    const std::string word = detail::text(value);
    check_reads(word, value, std::ssize(word));
  }
}

#ifdef __cpp_lib_to_chars
TEST_CASE("Any word is read as std::from_chars reads it", "[core]") {
  const auto standard = [](const char* first, const char* last, double& value) {
    return std::from_chars(first, last, value);
  };
  constexpr std::string_view letters = "0123456789..eE-+,";
  Random random(1);
  for (int trial = 0; trial < 20'000; ++trial) {
    std::string word(random.below(9), ' ');
    for (char& letter : word) letter = letters[random.below(letters.size())];
    INFO(word);
    REQUIRE(reading_by(detail::read_real, word) == reading_by(standard, word));
  }
}
#endif

}  // namespace tandem::test
