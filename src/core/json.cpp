#include "core/json.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace tandem::detail {

Json parse_json(std::string_view source, std::string_view what) {
  constexpr int deepest = 64;
  std::vector<std::set<std::string>> keys;
  const auto watch = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > deepest) refuse(what, " is nested more than ", deepest, " deep");
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key &&
        !keys.back().insert(parsed.get<std::string>()).second) {
      refuse(what, " has the key ", dump_json(parsed), " twice; keep one");
    }
    return true;
  };
  try {
    return Json::parse(source, watch, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    refuse(what, " is not valid JSON:", message.substr(message.find(']') + 1));
  }
}

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

void JsonReader::expected(std::string_view what) const {
  constexpr std::size_t longest = 60;
  std::string given = dump_json(node());
  if (given.size() > longest) given = given.substr(0, longest) + "...";
  refuse(text("is ", given, ", but must be ", what));
}

bool JsonReader::open_member(std::string_view name, std::string_view /*help*/) {
  Place& place = places_.back();
  place.declared.emplace_back(name);
  const Json& parent = *place.node;
  const bool is_shorthand = !place.shorthand.empty() && name == place.shorthand;
  const Json* member = nullptr;
  if (!parent.is_object()) {
    if (is_shorthand) member = &parent;
  } else if (const auto found = parent.find(std::string(name)); found != parent.end()) {
    member = &*found;
  } else if (is_shorthand && parent.contains(std::string(shorthand_key))) {
    member = &parent[std::string(shorthand_key)];
  }
  if (member != nullptr) places_.push_back({.node = member});
  return member != nullptr;
}

void JsonReader::begin_object(std::string_view shorthand) {
  places_.back().shorthand = shorthand;
  if (node().is_object()) return;
  if (shorthand.empty() || node().is_null()) expected("an object, {...}");
}

void JsonReader::end_object() {
  if (!node().is_object()) return;
  const Place& place = places_.back();
  for (const std::string& key : given_keys()) {
    if (key == shorthand_key && !place.shorthand.empty()) continue;
    if (std::ranges::find(place.declared, key) != place.declared.end()) continue;
    const std::string where = path().empty() ? "" : text("in ", path(), ": ");
    if (const std::string advice = advise(key); !advice.empty()) {
      detail::refuse(where, "unknown option '", key, "'. ", advice);
    }
    detail::refuse(where, unknown_name("option", key, place.declared));
  }
}

std::vector<std::string> JsonReader::given_keys() {
  std::vector<std::string> keys;
  for (const auto& item : node().items()) keys.push_back(item.key());
  return keys;
}

std::size_t JsonReader::list(std::size_t /*size*/) {
  if (!node().is_array()) expected("a list, [...]");
  return node().size();
}

void JsonReader::boolean(bool& value) {
  if (!node().is_boolean()) expected("true or false");
  value = node().get<bool>();
}

void JsonReader::string(std::string& value) {
  if (!node().is_string()) expected("a name in quotes");
  value = node().get<std::string>();
}

void JsonReader::integer(std::int64_t& value) {
  if (!node().is_number()) expected("a whole number");
  const auto number = node().get<double>();
  if (number != std::floor(number)) expected("a whole number");
  if (std::abs(number) >= 0x1p63) expected("a whole number below 2^63");
  value = node().get<std::int64_t>();
}

// JSON has no infinity, so open bounds travel as "inf" and "-inf".
void JsonReader::real(double& value) {
  if (node() == "inf" || node() == "-inf") {
    value = node() == "inf" ? infinity : -infinity;
    return;
  }
  if (!node().is_number()) expected("a number");
  value = node().get<double>();
}

void JsonWriter::real(double& value) {
  node() = std::isinf(value) ? Json(text(value)) : Json(value);
}

bool JsonWriter::open_member(std::string_view name, std::string_view help) {
  options_.push_back({path(), std::string(help)});
  places_.push_back(&node()[std::string(name)]);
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
