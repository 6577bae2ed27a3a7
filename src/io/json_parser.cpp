// Builds documents from the parser's events, in linear time and within limits.

#include <algorithm>
#include <charconv>
#include <set>

#include "io/json.hpp"

namespace tandem::detail {
namespace {

/// Text with a 0 in the place of each verbatim number, which the parser would refuse or round.
class PlainText {
 public:
  /// It stops looking after `most` numbers, by which the parser will have refused the text.
  PlainText(std::string_view source, std::size_t most) : source_(source) {
    std::size_t numbers = 0;
    for (std::size_t at = 0; at < source.size() && numbers <= most;) {
      if (source[at] == '"') {
        for (++at; at < source.size() && source[at] != '"';) at += source[at] == '\\' ? 2 : 1;
        ++at;
        continue;
      }
      const std::string_view word = source.substr(at, source.find_first_of(between_words, at) - at);
      if (auto number = verbatim_number(word)) {
        if (changed_.empty()) changed_ = source;
        changed_.replace(at, word.size(), word.size(), ' ').at(at) = '0';
        verbatim_.emplace(numbers, std::move(*number));
      }
      if (!word.empty() && word != "true" && word != "false" && word != "null") ++numbers;
      at += std::max<std::size_t>(word.size(), 1);
    }
  }

  std::string_view text() const { return changed_.empty() ? source_ : changed_; }
  /// What stood in the place of the text's next number, which was `parsed`.
  Json next_number(Json parsed) {
    auto found = verbatim_.extract(numbers_read_++);
    return found.empty() ? std::move(parsed) : std::move(found.mapped());
  }

 private:
  // With the bytes of a byte-order mark.
  static constexpr std::string_view between_words = "\"{}[],: \t\r\n\xEF\xBB\xBF";

  std::string_view source_;
  std::string changed_;
  std::map<std::size_t, Json> verbatim_;  // By how many numbers come before each.
  std::size_t numbers_read_ = 0;
};

class Builder final : public nlohmann::json_sax<Json> {
 public:
  Builder(PlainText& source, std::string_view what, const JsonRules& rules)
      : source_(source), what_(what), rules_(rules) {}

  Json take() { return std::move(document_); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(source_.next_number(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add(source_.next_number(value)); }
  bool number_float(number_float_t value, const string_t& /*digits*/) override {
    return add(source_.next_number(value));
  }
  bool string(string_t& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) override { return open(Json::array()); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    const std::size_t number = keys_read_++;
    if (!open_.back().keys.insert(name).second) {
      refuse(what_, " has the key ", dump_json(name), " twice",
             number < rules_.key_lines.size()
                 ? text(", the second time on line ", rules_.key_lines[number])
                 : "",
             "; keep one");
    }
    open_.back().members.emplace_back(std::move(name), nullptr);
    return true;
  }

  // An ordered object would search itself for each new key, and copy itself as it grew.
  bool end_object() override {
    auto& object = open_.back().value.get_ref<Json::object_t&>();
    object.reserve(open_.back().members.size());
    for (auto& [name, value] : open_.back().members)
      object.emplace_back(std::move(name), std::move(value));
    return close();
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    constexpr std::size_t longest = 300;
    // What was last read may end in the middle of a character.
    std::string message = error.what();
    std::ranges::replace_if(message, [](unsigned char letter) { return letter > 0x7F; }, '?');
    refuse(what_, " is not valid JSON:", message.substr(message.find(']') + 1, longest));
  }

 private:
  struct Open {
    Json value;
    std::vector<std::pair<std::string, Json>> members{};
    std::set<std::string> keys{};
  };

  bool add(Json value) {
    if (++values_ > rules_.most_values)
      refuse(what_, " is over the limit of ", rules_.most_values, " values");
    if (open_.empty()) {
      document_ = std::move(value);
    } else if (open_.back().value.is_array()) {
      open_.back().value.push_back(std::move(value));
    } else {
      open_.back().members.back().second = std::move(value);
    }
    return true;
  }

  bool open(Json empty) {
    if (open_.size() >= limits::nesting)
      refuse(what_, " is nested more than ", limits::nesting, " deep");
    open_.push_back({std::move(empty)});
    return true;
  }

  bool close() {
    Json value = std::move(open_.back().value);
    open_.pop_back();
    return add(std::move(value));
  }

  PlainText& source_;
  std::string_view what_;
  const JsonRules& rules_;
  Json document_;
  std::vector<Open> open_;
  std::int64_t values_ = 0;
  std::size_t keys_read_ = 0;
};

}  // namespace

std::optional<Json> verbatim_number(std::string_view word) {
  const auto held = [](std::string_view written) {
    return Json::binary(std::vector<std::uint8_t>(written.begin(), written.end()));
  };
  const bool negative = word.starts_with('-');
  const std::string_view body = word.substr(negative || word.starts_with('+') ? 1 : 0);
  if (same_name(body, "nan")) return held("NaN");
  if (same_name(body, "inf") || same_name(body, "infinity"))
    return held(negative ? "-Infinity" : "Infinity");

  const std::string_view digits = negative ? word : body;
  const char* const first = digits.data();
  const char* const last = first + digits.size();
  const auto overflows = [&](auto whole) {
    const auto [end, error] = std::from_chars(first, last, whole);
    return error == std::errc::result_out_of_range && end == last;
  };
  if (!body.starts_with('0') && (negative ? overflows(std::int64_t{}) : overflows(std::uint64_t{})))
    return held(digits);
  return std::nullopt;
}

Json parse_json(std::string_view source, std::string_view what, const JsonRules& rules) {
  // The parser would take it for the end, and ignore the rest.
  if (source.find('\0') != std::string_view::npos)
    refuse(what, " is not valid JSON: it has a zero byte");
  PlainText plain(source, rules.most_values);
  Builder builder(plain, what, rules);
  Json::sax_parse(plain.text(), &builder);
  return builder.take();
}

}  // namespace tandem::detail
