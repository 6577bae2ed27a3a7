#include "export/c_source.hpp"

#include <algorithm>
#include <limits>

namespace tandem::detail {
namespace {

// Not <cctype>, whose answers depend on the locale.
bool is_alphanumeric(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9');
}

}  // namespace

std::string c_identifier(std::string_view name) {
  // C99 compilers need tell names apart by their first 63 letters only.
  constexpr std::size_t longest = 32;
  std::string made;
  for (const char letter : name) {
    if (made.size() == longest) break;
    if (is_alphanumeric(letter)) {
      made += letter;
    } else if (!made.empty() && made.back() != '_') {
      made += '_';
    }
  }
  if (made.ends_with('_')) made.pop_back();
  return made;
}

std::string c_comment(std::string_view name) {
  constexpr std::size_t longest = 200;
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string made = "\"";
  for (const char letter : name.substr(0, longest)) {
    const auto byte = static_cast<unsigned char>(letter);
    if (is_alphanumeric(letter) ||
        std::string_view(" _-.:").find(letter) != std::string_view::npos) {
      made += letter;
    } else {
      made += {'%', digits[byte >> 4U], digits[byte & 0xFU]};
    }
  }
  return made + (name.size() > longest ? "\"..." : "\"");
}

std::string c_float(float value) {
  constexpr float greatest = std::numeric_limits<float>::max();
  const std::string digits = text(std::clamp(value, -greatest, greatest));
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".0f" : "f");
}

std::string CSource::array(std::span<const float> values) {
  constexpr std::size_t per_line = 6;
  std::string name = text("$_data", array_count_++);
  arrays_ += text("static const float ", name, "[", values.size(), "] = {");
  for (std::size_t i = 0; i < values.size(); ++i)
    arrays_ += text(i % per_line == 0 ? "\n  " : " ", c_float(values[i]), ",");
  arrays_ += "\n};\n";
  return name;
}

void CSource::use(std::string_view helper) {
  if (!used_.emplace(helper).second) return;
  const auto all = c_helpers();
  const std::string_view source = all.at(helper);
  for (const auto& other : all) {
    if (source.find(text("$_", other.first, "(")) != std::string_view::npos) use(other.first);
  }
  helpers_ += source;
}

std::string CSource::with_prefix(std::string_view source, std::string_view prefix) {
  std::string made;
  bool in_macro = false;
  for (const char letter : source) {
    in_macro = letter == '@' || (in_macro && (is_alphanumeric(letter) || letter == '_'));
    for (const char out : letter == '$' || letter == '@' ? prefix : std::string_view(&letter, 1))
      made += in_macro && out >= 'a' && out <= 'z' ? static_cast<char>(out - 'a' + 'A') : out;
  }
  return made;
}

}  // namespace tandem::detail
