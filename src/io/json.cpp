#include "io/json.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace tandem::detail {
namespace {

std::string_view text_of(const Json& value) {
  if (value.is_string()) return value.get_ref<const std::string&>();
  return {reinterpret_cast<const char*>(value.get_binary().data()), value.get_binary().size()};
}

/// As `Json::dump`, which does not know verbatim numbers.
void append_json(std::string& out, const Json& value, int indent, int depth) {
  if (value.is_binary()) {
    out += text_of(value);
    return;
  }
  if (!value.is_structured() || value.empty()) {
    out += value.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
    return;
  }
  const auto start_line = [&](std::size_t level) {
    if (indent >= 0) out.append("\n").append(level * indent, ' ');
  };
  out += value.is_object() ? '{' : '[';
  for (auto member = value.begin(); member != value.end(); ++member) {
    if (member != value.begin()) out += ',';
    start_line(depth + 1);
    if (value.is_object()) out += dump_json(member.key()) + (indent >= 0 ? ": " : ":");
    append_json(out, *member, indent, depth + 1);
  }
  start_line(depth);
  out += value.is_object() ? '}' : ']';
}

}  // namespace

Json unquoted(const Json& value) {
  if (!value.is_string() && !value.is_binary()) return value;
  std::string_view digits = trimmed(text_of(value));
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  const char* const first = digits.data();
  const char* const last = first + digits.size();
  const auto is_all = [&](std::from_chars_result read) {
    return read.ec == std::errc() && read.ptr == last;
  };
  if (std::int64_t whole = 0; is_all(std::from_chars(first, last, whole))) return whole;
  if (std::uint64_t whole = 0; is_all(std::from_chars(first, last, whole))) return whole;
  if (double real = 0; is_all(read_real(first, last, real))) return real;
  if (same_name(digits, "true") || same_name(digits, "false")) return same_name(digits, "true");
  return value;
}

bool has_decimal_comma(const Json& value) {
  if (!value.is_string()) return false;
  std::string digits = value.get<std::string>();
  return std::erase(digits, ',') > 0 && unquoted(digits).is_number();
}

Json::const_iterator find_member(const Json& object, std::string_view name) {
  auto found = object.end();
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (member.key() == name) return member;
    if (same_name(member.key(), name)) found = member;
  }
  return found;
}

std::string dump_json(const Json& value, int indent) {
  std::string out;
  append_json(out, value, indent, 0);
  return out;
}

void JsonReader::expected(std::string_view what) const {
  constexpr std::size_t longest = 60;
  std::string given = dump_json(node());
  if (given.size() > longest) given = given.substr(0, longest) + "...";
  refuse(text("is ", given, ", but ", what));
}

std::string JsonReader::place(const std::string& option) const {
  // An element of a list is on the line of the list's key, or soon after.
  const auto found =
      lines_.find(lower_case(option.ends_with(']') ? option.substr(0, option.rfind('[')) : option));
  return found == lines_.end() ? "" : text(" (line ", found->second, ")");
}

Json JsonReader::number(std::string_view what) const {
  Json value = unquoted(node());
  if (!value.is_number()) expected(has_decimal_comma(value) ? comma_advice : what);
  return value;
}

bool JsonReader::open_member(const Member& declared) {
  const std::string_view name = declared.name;
  Place& place = places_.back();
  place.declared.emplace_back(name);
  const Json& parent = *place.node;
  const bool is_shorthand = !place.shorthand.empty() && name == place.shorthand;
  const Json* member = nullptr;
  if (!parent.is_object()) {
    if (is_shorthand) member = &parent;
  } else if (const auto found = find_member(parent, name); found != parent.end()) {
    member = place.read.emplace_back(&*found);
  } else if (is_shorthand && parent.contains(std::string(shorthand_key))) {
    member = &parent[std::string(shorthand_key)];
  }
  if (member != nullptr) places_.push_back({.node = member});
  return member != nullptr;
}

void JsonReader::begin_object(std::string_view shorthand) {
  places_.back().shorthand = shorthand;
  if (node().is_object() && node().size() > limits::entries)
    refuse(text("has ", node().size(), " keys, which is over the limit of ", limits::entries));
  if (node().is_object()) return;
  if (shorthand.empty() || node().is_null())
    expected(node() == true ? "must be an object; {} gives its defaults"
                            : "must be an object, {...}");
}

void JsonReader::end_object() {
  if (!node().is_object()) return;
  const Place& object = places_.back();
  for (const auto& item : node().items()) {
    const std::string& key = item.key();
    if (key == shorthand_key && !object.shorthand.empty()) continue;
    if (std::ranges::find(object.read, &item.value()) != object.read.end()) continue;
    const std::string where = path().empty() ? "" : text("in ", path(), ": ");
    const std::string line = place(text(path(), path().empty() ? "" : ".", key));
    if (const std::string name = spelling(key, object.declared);
        std::ranges::count(object.declared, name) > 0)
      detail::refuse(where, "the key '", name, "' is given twice, once as '", key, "'; keep one",
                     line);
    if (const std::string advice = advise(lower_case(key)); !advice.empty()) {
      detail::refuse(where, "unknown option '", key, "'. ", advice, line);
    }
    detail::refuse(where, unknown_name("option", key, object.declared), line);
  }
}

Json JsonReader::take_whole() {
  for (const Json& member : node()) places_.back().read.push_back(&member);
  return node();
}

std::vector<std::string> JsonReader::given_keys() {
  std::vector<std::string> keys;
  for (const auto& item : node().items()) keys.push_back(item.key());
  return keys;
}

bool JsonReader::is_word(std::string_view word, bool /*current*/) {
  if (node().is_string() && same_name(text_of(node()), word)) return true;
  number(text("must be a number or \"", word, "\""));
  return false;
}

std::size_t JsonReader::list(std::size_t /*size*/) {
  if (!node().is_array()) expected("must be a list, [...]");
  return node().size();
}

void JsonReader::boolean(bool& value) {
  const Json given = unquoted(node());
  if (!given.is_boolean()) expected("must be true or false");
  value = given.get<bool>();
}

void JsonReader::string(std::string& value) {
  if (!node().is_string()) expected("must be a name in quotes");
  value = node().get<std::string>();
}

void JsonReader::integer(std::int64_t& value) {
  const Json given = number("must be a whole number");
  const auto rounded = given.get<double>();
  if (rounded != std::floor(rounded)) expected("must be a whole number");
  const bool exact = given.is_number_unsigned()
                         ? std::in_range<std::int64_t>(given.get<std::uint64_t>())
                         : given.is_number_integer();
  if (!exact && std::abs(rounded) >= 0x1p63) expected("must be a whole number below 2^63");
  value = given.get<std::int64_t>();
}

void JsonReader::real(double& value) { value = number("must be a number").get<double>(); }

// JSON has no infinity, so open bounds travel as "inf" and "-inf".

void JsonWriter::real(double& value) {
  node() = std::isinf(value) ? Json(text(value)) : Json(value);
}

bool JsonWriter::is_word(std::string_view word, bool current) {
  if (current) node() = std::string(word);
  return current;
}

bool JsonWriter::open_member(const Member& declared) {
  options_.push_back({path(), std::string(declared.help), declared.range});
  places_.push_back(&node()[std::string(declared.name)]);
  return true;
}

void JsonWriter::begin_object(std::string_view shorthand) {
  node() = Json::object();
  shorthands_.push_back(shorthand);
}

void JsonWriter::end_object() {
  const std::string shorthand(shorthands_.back());
  shorthands_.pop_back();
  if (!shorthand.empty() && node().size() == 1 && node().contains(shorthand)) {
    node() = Json(node()[shorthand]);
  }
}

std::size_t JsonWriter::list(std::size_t size) {
  node() = Json::array();
  return size;
}

}  // namespace tandem::detail
