#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "tandem/core/detail/text.hpp"
#include "tandem/core/space.hpp"

namespace tandem::detail {

/// Letters and digits as they are, and one '_' for each run of anything else between them.
std::string c_identifier(std::string_view name);

/// For a name that is not ASCII, or of which `c_identifier` leaves nothing: its letters and digits,
/// with code points such as U00E9 for the characters that make it so. Empty for any other name.
std::string c_spelled_out(std::string_view name);

/// In quotes, with %XX for every byte that could end a comment or mean anything else to C.
std::string c_comment(std::string_view name);

/// A float literal with exactly that value. An infinity becomes the greatest float.
std::string c_float(float value);

/// A pointer into an array.
std::string c_place(std::string_view array, Index offset);

/// A C file's constants, helpers and functions, which are gathered side by side. In all of its
/// text, `$` stands for the file's prefix, and `@` for that in capitals.
class CSource {
 public:
  /// Adds an array of constants, and returns its name.
  std::string array(std::span<const float> values);

  /// A call of one of the helper functions, which is then part of the file.
  template <class... Arguments>
  std::string call(std::string_view helper, const Arguments&... arguments) {
    use(helper);
    return text("$_", helper, "(", std::vector<std::string>{text(arguments)...}, ")");
  }

  /// The last three arguments of the helpers for whole numbers.
  std::string bounds_of(const Field& field);

  // These add to the functions.
  void append(std::string_view source) { functions_ += source; }
  template <class... Parts>
  void line(const Parts&... parts) {
    functions_ += text("  ", parts..., "\n");
  }
  template <class... Arguments>
  void run(std::string_view helper, const Arguments&... arguments) {
    line(call(helper, arguments...), ";");
  }
  void copy(const std::string& to, const std::string& from, Index count) {
    if (count > 0) run("copy", to, from, count);
  }

  std::string definitions() const { return arrays_ + helpers_ + functions_; }

  static std::string with_prefix(std::string_view source, std::string_view prefix);

 private:
  void use(std::string_view helper);

  std::string arrays_;
  int array_count_ = 0;
  std::string helpers_;
  std::string functions_;
  std::set<std::string, std::less<>> used_;
};

/// A helper's name, and its C.
using CHelper = std::pair<std::string_view, std::string_view>;
std::span<const CHelper> c_sampling_helpers();
/// The C of each helper, by name. They need no library, and use no double.
std::map<std::string_view, std::string_view> c_helpers();

}  // namespace tandem::detail
