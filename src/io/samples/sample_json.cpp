#include "io/samples/sample_json.hpp"

#include <algorithm>
#include <charconv>

namespace tandem::detail {
namespace {

void flatten(const Json& value, const std::string& what, std::vector<double>& out) {
  if (value.is_array()) {
    for (const Json& element : value) flatten(element, what, out);
    return;
  }
  const Json number = unquoted(value);
  if (number.is_boolean()) {
    out.push_back(number.get<bool>() ? 1 : 0);
  } else if (number.is_number()) {
    out.push_back(number.get<double>());
  } else if (has_decimal_comma(value)) {
    refuse(what, " holds ", dump_json(value), ", but ", comma_advice);
  } else {
    refuse(what, " must hold numbers, not ", value.type_name());
  }
}

bool has_shape(const Json& value, std::span<const Index> shape) {
  if (shape.empty()) return !value.is_array();
  return value.is_array() && std::ssize(value) == shape.front() &&
         std::ranges::all_of(value,
                             [&](const Json& part) { return has_shape(part, shape.subspan(1)); });
}

Json write_nested(Kind kind, std::span<const Index> shape, const float*& next) {
  if (!shape.empty()) {
    Json list = Json::array();
    for (Index i = 0; i < shape.front(); ++i)
      list.push_back(write_nested(kind, shape.subspan(1), next));
    return list;
  }
  const float value = *next++;
  if (kind == Kind::boolean) return value != 0;
  if (kind != Kind::real) return static_cast<std::int64_t>(value);
  // The shortest digits that give the float back, rather than all those of its double.
  const std::string digits = text(value);
  double shortest = 0;
  read_real(digits.data(), digits.data() + digits.size(), shortest);
  return shortest;
}

void read_field(const Field& field, const Json& value, const std::string& what,
                std::vector<double>& flat) {
  const std::size_t before = flat.size();
  flatten(value, what, flat);
  if (const auto count = static_cast<Index>(flat.size() - before); count != field.size()) {
    const bool split = count > field.size() && count <= 2 * field.size();
    refuse(what, " has ", count, " values, but needs ", field.size(),
           split ? "; a decimal comma would count as two" : "");
  }
  if (field.size() > 1 && !has_shape(value, field.shape) && !has_shape(value, Shape{field.size()}))
    refuse(what, " must be a flat list, or nested as ", field.shape);
}

}  // namespace

void require_keys(const Json& value, const std::string& what, const std::vector<std::string>& keys,
                  std::span<const std::string> optional) {
  if (!value.is_object()) refuse(what, " must be an object with the keys: ", keys);
  for (const auto& item : value.items()) {
    const std::string key = spelling(item.key(), keys);
    if (std::ranges::find(keys, key) == keys.end())
      refuse("in ", what, ": ", unknown_name("key", key, keys));
    if (find_member(value, key).key() != item.key())
      refuse(what, " has the key '", key, "' twice, once as '", item.key(), "'; keep one");
  }
  for (const std::string& key : keys) {
    if (find_member(value, key) == value.end() && std::ranges::count(optional, key) == 0)
      refuse(what, " has no '", key, "'");
  }
}

std::vector<double> read_sample(const Space& space, const Json& input, const std::string& what,
                                std::span<const std::string> optional) {
  const auto is_optional = [&](const std::string& name) {
    return std::ranges::count(optional, name) > 0;
  };
  std::vector<std::string> names;
  for (const Field& field : space.fields()) names.push_back(field.name);
  // Beside a game's state, a player's plain observation has this name.
  const auto is_plain = [&](const std::string& name) {
    return name == "observation" || is_optional(name);
  };
  const bool bare = !space.named() || (!input.is_object() && std::ranges::all_of(names, is_plain));
  if (!bare) require_keys(input, what, names, optional);
  std::vector<double> flat;
  for (const Field& field : space.fields()) {
    if (bare && !is_optional(field.name)) {
      read_field(field, input, what, flat);
    } else if (!bare && find_member(input, field.name) != input.end()) {
      read_field(field, *find_member(input, field.name), text("the field '", field.name, "'"),
                 flat);
    } else {
      for (Index i = 0; i < field.size(); ++i)
        flat.push_back(field.kind == Kind::real ? 0 : field.low(i));
    }
  }
  return flat;
}

std::vector<double> read_mask(const Space& action, const Json& input) {
  std::vector<double> flat;
  if (!input.is_object() || !action.named()) {
    flatten(input, "the mask", flat);
    return flat;
  }
  std::vector<std::string> names;
  for (const Field& field : action.fields()) {
    if (field.kind == Kind::integer) names.push_back(field.name);
  }
  require_keys(input, "the mask", names);
  for (const std::string& name : names) {
    const std::size_t before = flat.size();
    flatten(*find_member(input, name), "the mask", flat);
    const Index needed =
        EnvironmentSpec{.action = Space({action.find(name).first}), .masked = true}.mask_size();
    if (static_cast<Index>(flat.size() - before) != needed)
      refuse("the mask of '", name, "' needs ", needed, " values");
  }
  return flat;
}

Json write_values(Kind kind, const Shape& shape, const float* first) {
  return write_nested(kind, shape, first);
}

Json write_sample(const Space& space, std::span<const float> flat) {
  Json named = Json::object();
  const float* next = flat.data();
  for (const Field& field : space.fields())
    named[field.name] = write_nested(field.kind, field.shape, next);
  return space.named() ? named : named.front();
}

}  // namespace tandem::detail
