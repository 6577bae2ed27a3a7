#pragma once

#include <cstdint>
#include <optional>
#include <streambuf>
#include <string>

namespace tandem::detail {

/// Lines of text in UTF-8 or UTF-16, with or without a byte-order mark, that end in LF, CRLF or CR.
/// It never waits for more than the line that it returns.
class TextLines {
 public:
  TextLines(std::streambuf& source, std::int64_t longest) : source_(source), longest_(longest) {}

  /// In UTF-8, without its ending. Refuses one of more than `longest` bytes.
  std::optional<std::string> next();
  /// False if the text stopped in the middle of the latest line, or just after it.
  bool had_ending() const { return had_ending_; }

 private:
  enum class Encoding : std::uint8_t { unknown, utf8, little_endian, big_endian };
  static constexpr std::int32_t end = -1;

  std::int32_t first_unit();
  std::int32_t unit();
  void append(std::string& line, std::int32_t first);

  std::streambuf& source_;
  std::int64_t longest_;
  Encoding encoding_ = Encoding::unknown;
  bool after_return_ = false;
  bool had_ending_ = false;
};

}  // namespace tandem::detail
