#include "export/c_source.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace tandem::detail {
namespace {

constexpr std::string_view hex_digits = "0123456789ABCDEF";

// Not <cctype>, whose answers depend on the locale.
bool is_alphanumeric(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9');
}

bool is_ascii(char letter) { return static_cast<unsigned char>(letter) < 0x80; }

/// Removes the first character from UTF-8, and names it. A stray byte is a character of its own.
std::string take_code_point(std::string_view& rest) {
  const auto first = static_cast<unsigned char>(rest.front());
  const auto follows = [](unsigned char byte) { return byte >> 6U == 2; };
  std::size_t size = std::countl_one(first);
  if (size < 2 || size > 4 || size > rest.size() ||
      !std::ranges::all_of(rest.substr(1, size - 1), follows))
    size = 1;
  std::uint32_t code = size == 1 ? first : first & (0x7FU >> size);
  for (const unsigned char byte : rest.substr(1, size - 1)) code = code << 6U | (byte & 0x3FU);
  rest.remove_prefix(size);
  std::string digits;
  for (; code > 0 || digits.size() < 4; code /= 16) digits.insert(0, 1, hex_digits[code % 16]);
  return "U" + digits;
}

std::string joined_words(std::string_view name, std::size_t longest) {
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

}  // namespace

std::string c_identifier(std::string_view name) {
  // C99 compilers need tell names apart by their first 63 letters only.
  constexpr std::size_t longest = 32;
  return joined_words(name, longest);
}

std::string c_spelled_out(std::string_view name) {
  // A code point takes six letters.
  constexpr std::size_t longest = 192;
  const bool ascii = std::ranges::all_of(name, is_ascii);
  if (ascii && !c_identifier(name).empty()) return {};
  std::string words;
  while (!name.empty()) {
    if (!ascii && is_ascii(name.front())) {
      words += name.front();
      name.remove_prefix(1);
    } else {
      words += text(" ", take_code_point(name), " ");
    }
  }
  return joined_words(words, longest);
}

std::string c_comment(std::string_view name) {
  constexpr std::size_t longest = 200;
  std::string made = "\"";
  for (const char letter : name.substr(0, longest)) {
    const auto byte = static_cast<unsigned char>(letter);
    if (is_alphanumeric(letter) ||
        std::string_view(" _-.:").find(letter) != std::string_view::npos) {
      made += letter;
    } else {
      made += {'%', hex_digits[byte >> 4U], hex_digits[byte & 0xFU]};
    }
  }
  return made + (name.size() > longest ? "\"..." : "\"");
}

std::string c_float(float value) {
  constexpr float greatest = std::numeric_limits<float>::max();
  const std::string digits = text(std::clamp(value, -greatest, greatest));
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".0f" : "f");
}

std::string c_place(std::string_view array, Index offset) {
  return offset == 0 ? text(array) : text(array, " + ", offset);
}

std::string CSource::bounds_of(const Field& field) {
  const std::string lows = array(std::vector<float>(field.lows.begin(), field.lows.end()));
  const std::string highs = array(std::vector<float>(field.highs.begin(), field.highs.end()));
  return text(lows, ", ", highs, field.lows.size() > 1 ? ", 1" : ", 0");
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
