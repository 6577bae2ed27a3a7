#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "tandem/core/detail/text.hpp"

namespace tandem::detail {

// `strtod` would take the locale's decimal point, so it gets 1.25e3 as 125e1.
std::from_chars_result read_real(const char* first, const char* last, double& value) {
  std::string_view rest(first, last - first);
  const auto take = [&](std::string_view word) {
    const bool found = same_name(rest.substr(0, word.size()), word);
    if (found) rest.remove_prefix(word.size());
    return found;
  };
  const auto take_digits = [&] {
    const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
    rest.remove_prefix(digits.size());
    return digits;
  };
  const double sign = take("-") ? -1 : 1;
  if (const bool infinite = take("infinity") || take("inf"); infinite || take("nan")) {
    using Limits = std::numeric_limits<double>;
    value = std::copysign(infinite ? Limits::infinity() : Limits::quiet_NaN(), sign);
    return {last - rest.size(), std::errc()};
  }

  const std::string_view whole = take_digits();
  const std::string_view fraction = take(".") ? take_digits() : std::string_view();
  if (whole.empty() && fraction.empty()) return {first, std::errc::invalid_argument};
  const char* end = rest.data();
  std::int64_t exponent = 0;
  if (take("e")) {
    const bool negative = !take("+") && take("-");
    for (const char digit : take_digits()) {
      exponent = std::min<std::int64_t>(10 * exponent + (digit - '0'), 1'000'000'000);
      end = rest.data();
    }
    if (negative) exponent = -exponent;
  }

  errno = 0;
  const double size =
      std::strtod(text(whole, fraction, "e", exponent - std::ssize(fraction)).c_str(), nullptr);
  if (errno == ERANGE && (size == 0 || std::isinf(size)))
    return {end, std::errc::result_out_of_range};
  value = std::copysign(size, sign);
  return {end, std::errc()};
}

}  // namespace tandem::detail
