#include "io/text_lines.hpp"

#include "tandem/core/detail/text.hpp"

namespace tandem::detail {

/// Settles the encoding. JSON starts with an ASCII character, of which UTF-16 makes one zero byte.
std::int32_t TextLines::first_unit() {
  const std::int32_t first = source_.sbumpc();
  const std::int32_t second = first == end ? end : source_.sgetc();
  encoding_ = Encoding::utf8;
  if ((first == 0xFF && second == 0xFE) || (first > 0 && second == 0))
    encoding_ = Encoding::little_endian;
  if ((first == 0xFE && second == 0xFF) || (first == 0 && second > 0))
    encoding_ = Encoding::big_endian;
  if (encoding_ == Encoding::utf8) return first;
  source_.sbumpc();
  return encoding_ == Encoding::little_endian ? first + 256 * second : 256 * first + second;
}

std::int32_t TextLines::unit() {
  if (encoding_ == Encoding::unknown) return first_unit();
  const std::int32_t first = source_.sbumpc();
  if (encoding_ == Encoding::utf8 || first == end) return first;
  const std::int32_t second = source_.sbumpc();
  if (second == end) refuse("the text is UTF-16, but ends in half a character");
  return encoding_ == Encoding::little_endian ? first + 256 * second : 256 * first + second;
}

void TextLines::append(std::string& line, std::int32_t first) {
  if (encoding_ == Encoding::utf8 || first < 0x80) {
    line += static_cast<char>(first);
    return;
  }
  std::int32_t code = first;
  if (first >= 0xD800 && first < 0xE000) {
    const std::int32_t second = unit();
    if (first >= 0xDC00 || second < 0xDC00 || second >= 0xE000)
      refuse("the text is UTF-16, but has half a character");
    code = 0x10000 + (first - 0xD800) * 0x400 + (second - 0xDC00);
  }
  const int following = 1 + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  line += static_cast<char>((0xFF80 >> following) | (code >> 6 * following));
  for (int i = following - 1; i >= 0; --i)
    line += static_cast<char>(0x80 | ((code >> 6 * i) & 0x3F));
}

std::optional<std::string> TextLines::next() {
  std::string line;
  std::int32_t read = unit();
  if (after_return_ && read == '\n') read = unit();
  if (read == end) return std::nullopt;
  for (; read != end && read != '\n' && read != '\r'; read = unit()) {
    append(line, read);
    if (std::ssize(line) > longest_) refuse("it is over the limit of ", longest_, " bytes");
  }
  after_return_ = read == '\r';
  had_ending_ = read != end;
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (line.starts_with(byte_order_mark)) line.erase(0, byte_order_mark.size());
  return line;
}

}  // namespace tandem::detail
