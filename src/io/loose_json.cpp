#include "io/loose_json.hpp"

#include <algorithm>
#include <sstream>

#include "io/text_lines.hpp"

namespace tandem::detail {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_word(char letter) {
  return is_digit(letter) || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         letter == '.' || letter == '-' || letter == '+';
}

}  // namespace

LooseJson::LooseJson(std::string source, std::string what, Extent extent)
    : text_(std::move(source)), what_(std::move(what)), extent_(extent) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  // The last two tokens' first characters, and the place of the last.
  char last = ':';
  char before = '[';
  std::size_t last_at = 0;
  for (std::size_t at = 0; at < text_.size();) {
    const std::string_view rest = std::string_view(text_).substr(at);
    const char letter = rest.front();
    if (rest.starts_with(no_break_space)) {
      text_.replace(at, no_break_space.size(), "  ");
    } else if (rest.starts_with("\xE2\x80\x9C") || rest.starts_with("\xE2\x80\x9D")) {
      refuse(what_, " has a curly quotation mark", on_line(), "; use a straight one");
    } else if (letter == '#' || rest.starts_with("//") || rest.starts_with("/*")) {
      at = erase_comment(at);
    } else if (letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n') {
      line_ += letter == '\n' ? 1 : 0;
      ++at;
    } else {
      if ((letter == ']' || letter == '}') && last == ',' && before != '[' && before != '{')
        text_[last_at] = ' ';
      if (letter == ':') key_lines_.push_back(line_);
      if (last == ':' && is_word(letter)) refuse_decimal_comma(at);
      before = std::exchange(last, letter);
      last_at = at;
      at = letter == '"' ? skip_string(at) : tidy_word(at);
    }
  }
}

std::size_t LooseJson::skip_string(std::size_t at) {
  std::size_t end = at + 1;
  while (end < text_.size() && text_[end] != '"' && text_[end] != '\n')
    end += text_[end] == '\\' ? 2 : 1;
  last_string_ = std::string_view(text_).substr(at + 1, end - at - 1);
  return end + 1;
}

std::size_t LooseJson::erase_comment(std::size_t at) {
  const bool block = std::string_view(text_).substr(at).starts_with("/*");
  std::size_t end = block ? text_.find("*/", at + 2) : text_.find('\n', at);
  if (block && end == std::string::npos)
    refuse(what_, " has a comment", on_line(), " that is never closed");
  end = block ? end + 2 : std::min(end, text_.size());
  for (; at < end; ++at) {
    if (text_[at] == '\n') {
      ++line_;
    } else {
      text_[at] = ' ';
    }
  }
  return end;
}

/// Or passes over one other character.
std::size_t LooseJson::tidy_word(std::size_t at) {
  std::size_t end = at;
  while (end < text_.size() && is_word(text_[end])) ++end;
  for (const std::string_view word : {"true", "false", "null"}) {
    if (same_name(word, std::string_view(text_).substr(at, end - at)))
      text_.replace(at, word.size(), word);
  }
  return std::max(end, at + 1);
}

void LooseJson::refuse_decimal_comma(std::size_t at) const {
  std::size_t end = at;
  const auto within_number = [&] {
    return text_[end] == ',' && is_digit(text_[end - 1]) && is_digit(text_[end + 1]);
  };
  while (end < text_.size() && (is_word(text_[end]) || within_number())) ++end;
  const std::string_view number = std::string_view(text_).substr(at, end - at);
  if (number.find(',') != std::string_view::npos)
    refuse(last_string_.empty() ? what_ : text("'", last_string_, "'", on_line()), " is ", number,
           ", but ", comma_advice, last_string_.empty() ? ". A list needs brackets" : "");
}

Json LooseJson::parse(std::int64_t most_values) const {
  if (blank()) refuse(what_, " is empty");
  return parse_json(
      text_, what_,
      {.most_values = most_values,
       .key_lines = extent_ == Extent::one_line ? std::span<const int>() : key_lines_});
}

KeyLines LooseJson::lines(const Json& document) const {
  KeyLines out;
  std::size_t next = 0;
  note_lines(document, "", next, out);
  return out;
}

void LooseJson::note_lines(const Json& value, const std::string& path, std::size_t& next,
                           KeyLines& out) const {
  // No option has a longer path, and each would be copied for everything below it.
  constexpr std::size_t longest = 200;
  if (!value.is_structured()) return;
  for (const auto& item : value.items()) {
    const std::string step = value.is_array()
                                 ? text("[", item.key(), "]")
                                 : text(path.empty() ? "" : ".", lower_case(item.key()));
    const std::string inner = (path + step).substr(0, longest);
    if (value.is_object()) out[inner] = key_lines_.at(next++);
    note_lines(item.value(), inner, next, out);
  }
}

std::string decode_text(std::string_view bytes) {
  std::stringbuf source{std::string(bytes)};
  TextLines lines(source, 2 * std::ssize(bytes));
  std::string decoded = lines.next().value_or("");
  while (const auto line = lines.next()) decoded.append("\n").append(*line);
  return decoded;
}

}  // namespace tandem::detail
