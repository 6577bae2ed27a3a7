#pragma once

// JSON as people write it.

#include "io/json.hpp"

namespace tandem::detail {

/// Makes strict JSON of UTF-8 text with comments, trailing commas and `True`, leaving everything on
/// its line and column.
class LooseJson {
 public:
  /// Messages about one line leave it to the caller to say which.
  enum class Extent : std::uint8_t { one_line, many_lines };

  /// Refuses a comma within a number that stands alone or after a key, which JSON never has.
  /// `what` names the text.
  LooseJson(std::string source, std::string what, Extent extent);

  bool blank() const { return text_.find_first_not_of(" \t\r\n") == std::string::npos; }
  Json parse(std::int64_t most_values = limits::json_values) const;
  /// The line of each key in `document`, which `parse` returned, by its path in lower case.
  KeyLines lines(const Json& document) const;

 private:
  std::string on_line() const {
    return extent_ == Extent::one_line ? "" : text(" on line ", line_);
  }
  std::size_t skip_string(std::size_t at);
  std::size_t erase_comment(std::size_t at);
  std::size_t tidy_word(std::size_t at);
  void refuse_decimal_comma(std::size_t at) const;
  void note_lines(const Json& value, const std::string& path, std::size_t& next,
                  KeyLines& out) const;

  std::string text_;
  std::string what_;
  Extent extent_;
  int line_ = 1;
  std::string_view last_string_;
  std::vector<int> key_lines_;
};

/// The whole of a text in any encoding that `TextLines` reads.
std::string decode_text(std::string_view bytes);

}  // namespace tandem::detail
