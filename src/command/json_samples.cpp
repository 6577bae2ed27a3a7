#include "command/json_samples.hpp"

#include <algorithm>
#include <charconv>

#include "io/loose_json.hpp"
#include "io/text_lines.hpp"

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

void require_keys(const Json& value, const std::string& what,
                  const std::vector<std::string>& keys) {
  if (!value.is_object()) refuse(what, " must be an object with the keys: ", keys);
  for (const auto& item : value.items()) {
    const std::string key = spelling(item.key(), keys);
    if (std::ranges::find(keys, key) == keys.end())
      refuse("in ", what, ": ", unknown_name("key", key, keys));
    if (find_member(value, key).key() != item.key())
      refuse(what, " has the key '", key, "' twice, once as '", item.key(), "'; keep one");
  }
  for (const std::string& key : keys) {
    if (find_member(value, key) == value.end()) refuse(what, " has no '", key, "'");
  }
}

std::vector<double> read_observation(const Space& space, const Json& input) {
  // A policy whose critic saw a game's state has its player's own observation under this name.
  const bool bare = !space.named() || (!input.is_object() && space.fields().size() == 1 &&
                                       space.fields().front().name == "observation");
  if (!bare) {
    std::vector<std::string> names;
    for (const Field& field : space.fields()) names.push_back(field.name);
    require_keys(input, "the observation", names);
  }
  std::vector<double> flat;
  for (const Field& field : space.fields()) {
    const Json& value = bare ? input : *find_member(input, field.name);
    const std::string what = bare ? "the observation" : text("the field '", field.name, "'");
    const std::size_t before = flat.size();
    flatten(value, what, flat);
    if (const auto count = static_cast<Index>(flat.size() - before); count != field.size()) {
      const bool split = count > field.size() && count <= 2 * field.size();
      refuse(what, " has ", count, " values, but needs ", field.size(),
             split ? "; a decimal comma would count as two" : "");
    }
    if (field.size() > 1 && !has_shape(value, field.shape) &&
        !has_shape(value, Shape{field.size()})) {
      refuse(what, " must be a flat list, or nested as ", field.shape);
    }
  }
  return flat;
}

/// A mask is flat, a list for each element, or an object by field.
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

Json write_values(Kind kind, std::span<const Index> shape, const float*& next) {
  if (!shape.empty()) {
    Json list = Json::array();
    for (Index i = 0; i < shape.front(); ++i)
      list.push_back(write_values(kind, shape.subspan(1), next));
    return list;
  }
  const float value = *next++;
  if (kind == Kind::boolean) return value != 0;
  if (kind == Kind::integer) return static_cast<std::int64_t>(value);
  // The shortest digits that give the float back, rather than all those of its double.
  const std::string digits = text(value);
  double shortest = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), shortest);
  return shortest;
}

Json with_details(const Json& action, const ActionDetails& details) {
  const auto write = [](const Shape& shape, const float* first) {
    return write_values(Kind::real, shape, first);
  };
  Json line = Json::object({{"action", action}});
  if (!details.probabilities.empty())
    line["probabilities"] =
        write({std::ssize(details.probabilities)}, details.probabilities.data());
  if (details.value) line["value"] = write({}, &*details.value);
  return line;
}

}  // namespace

MaskedObservation read_observation(const EnvironmentSpec& spec, const Json& input) {
  if (!spec.masked) return {read_observation(spec.observation, input)};
  require_keys(input, "a masked policy's input", {"observation", "mask"});
  return {read_observation(spec.observation, *find_member(input, "observation")),
          read_mask(spec.action, *find_member(input, "mask"))};
}

void answer_lines(const Policy& policy, std::streambuf& input,
                  const std::function<void(std::string_view)>& answer,
                  const AnswerOptions& options) {
  constexpr std::int64_t bytes_a_value = 64;
  const Index values = policy.spec().observation.size() + policy.spec().mask_size();
  TextLines lines(input, limits::config_bytes + bytes_a_value * values);
  Policy::State state(policy);
  state.set_sampling(options.sampling);
  ActionDetails details;
  for (std::int64_t number = 1;; ++number) {
    try {
      std::optional<std::string> line = lines.next();
      if (!line) return;
      const LooseJson source(std::move(*line), "it", LooseJson::Extent::one_line);
      if (source.blank()) continue;
      const Json parsed = source.parse(limits::json_values + 4 * values);
      if (parsed.is_null()) {
        state.reset();
        continue;
      }
      const MaskedObservation given = read_observation(policy.spec(), parsed);
      if (options.details) {
        const Action action = policy.act(state, given.observation, given.mask, details);
        answer(dump_json(with_details(write_action(action), details)));
      } else {
        answer(dump_json(write_action(policy.act(state, given.observation, given.mask))));
      }
    } catch (const InputError& error) {
      refuse("line ", number, ": ", error.what());
    }
  }
}

Json write_numbers(const Metrics& numbers) {
  Json named = Json::object();
  for (const auto& [name, value] : numbers) named[name] = value;
  return named;
}

Json write_action(const Action& action) {
  Json named = Json::object();
  const float* next = action.data();
  for (const Field& field : action.space().fields())
    named[field.name] = write_values(field.kind, field.shape, next);
  return action.space().named() ? named : named.front();
}

}  // namespace tandem::detail
