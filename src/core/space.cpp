#include "tandem/core/space.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace tandem {
namespace {

using detail::refuse;
using detail::text;

constexpr Index largest_field = detail::limits::observation_values;
// Values travel as floats, which hold every integer up to here.
constexpr double largest_integer = 1U << 24U;

/// The float nearest to `bound` on its `inward` side, so that an action within the rounded bounds
/// is within the user's.
double round_inward(double bound, float inward) {
  // The greatest float or double is how many simulators spell "no bound".
  if (std::abs(bound) >= std::numeric_limits<float>::max())
    return std::copysign(detail::infinity, bound);
  const auto rounded = static_cast<float>(bound);
  const bool outside = inward > 0 ? rounded < bound : rounded > bound;
  return outside ? std::nextafter(rounded, inward) : rounded;
}

void settle(Field& field) {
  const std::string label = field.name.empty() ? "a space" : text("the field '", field.name, "'");
  Index size = 1;
  for (const Index extent : field.shape) {
    if (extent < 1 || extent > largest_field / size) {
      refuse(label, " has the shape ", field.shape, ", but needs from 1 to ", largest_field,
             " elements");
    }
    size *= extent;
  }
  for (const auto* bounds : {&field.lows, &field.highs}) {
    if (bounds->size() != 1 && std::ssize(*bounds) != size) {
      refuse(label, " has ", size, " elements but ", bounds->size(), " bounds; give 1 or ", size);
    }
  }
  const std::size_t bounds = std::max(field.lows.size(), field.highs.size());
  field.lows.resize(bounds, field.lows.front());
  field.highs.resize(bounds, field.highs.front());
  for (std::size_t i = 0; i < bounds; ++i) {
    double& low = field.lows[i];
    double& high = field.highs[i];
    if (!(low <= high) || low == detail::infinity || high == -detail::infinity) {
      refuse(label, " has the bounds [", low, ", ", high, "] at element ", i,
             ", but low must not be above high");
    }
    if (field.kind != Kind::real && (std::max(-low, high) > largest_integer ||
                                     low != std::floor(low) || high != std::floor(high))) {
      refuse(label, " needs whole bounds within ", largest_integer, " of 0, not [", low, ", ", high,
             "]");
    }
    constexpr float up = std::numeric_limits<float>::infinity();
    low = round_inward(low, up);
    high = std::max(low, round_inward(high, -up));
  }
  // So that equal spaces compare equal, however their bounds were given.
  const auto uniform = [](const std::vector<double>& all) {
    return std::ranges::adjacent_find(all, std::not_equal_to()) == all.end();
  };
  if (uniform(field.lows) && uniform(field.highs)) {
    field.lows.resize(1);
    field.highs.resize(1);
  }
}

std::vector<double> last_choices(const std::vector<Index>& counts, Index start) {
  std::vector<double> highs;
  for (const Index count : counts) {
    if (count < 1) refuse("a discrete space needs at least 1 choice, not ", count);
    highs.push_back(static_cast<double>(start) + static_cast<double>(count - 1));
  }
  return highs;
}

bool could_be_image(const Field& field) {
  return field.kind != Kind::integer && (field.shape.size() == 3 || field.shape.size() == 4);
}

Space flatten(const std::vector<std::pair<std::string, Space>>& entries) {
  std::vector<Field> fields;
  std::set<std::optional<Channels>> layouts;
  for (const auto& [name, space] : entries) {
    if (std::ranges::any_of(space.fields(), could_be_image)) layouts.insert(space.channels());
    if (name.empty() || space.size() == 0) refuse("each entry of a Dict needs a name and a space");
    for (Field field : space.fields()) {
      field.name = field.name.empty() ? name : text(name, "/", field.name);
      fields.push_back(std::move(field));
    }
  }
  if (layouts.size() > 1) refuse("give all the images of a Dict the same with_channels()");
  const Space joined(std::move(fields));
  const std::optional<Channels> channels = layouts.empty() ? std::nullopt : *layouts.begin();
  return channels ? joined.with_channels(*channels) : joined;
}

Space sorted_like(const Space& space, const Space& model) {
  if (!space.named() || space == model) return space;
  std::map<std::string_view, std::size_t> places;
  for (const Field& field : model.fields()) places.emplace(field.name, places.size());
  std::vector<Field> fields = space.fields();
  std::ranges::stable_sort(fields, {}, [&](const Field& field) {
    const auto found = places.find(field.name);
    return found != places.end() ? found->second : places.size();
  });
  return detail::with_fields(space, std::move(fields));
}

void add_space(Fields& table, std::string_view name, Space& space) {
  std::vector<Field> fields = space.fields();
  table.add(name, fields, "Its fields.");
  if (detail::is_reading(table)) space = Space(std::move(fields));
}

}  // namespace

bool Field::bounded() const {
  const auto finite = [](double bound) { return std::isfinite(bound); };
  return std::ranges::all_of(lows, finite) && std::ranges::all_of(highs, finite);
}

void Field::fields(Fields& table) {
  const Range any = Range::between(-detail::infinity, detail::infinity);
  table.add("name", name, "Empty in a plain space.");
  table.add("kind", kind, "The type of its elements.");
  table.add("shape", shape, "Its extents.");
  table.add("low", lows, "Inclusive lower bounds.", any);
  table.add("high", highs, "Inclusive upper bounds.", any);
}

Space::Space(std::vector<Field> fields) {
  std::set<std::string> names;
  for (Field& field : fields) {
    settle(field);
    if (fields.size() > 1 && field.name.empty()) refuse("each of several fields needs a name");
    if (!names.insert(field.name).second) refuse("two fields are named '", field.name, "'");
    size_ += field.size();
  }
  if (size_ > largest_field || fields.size() > detail::limits::entries) {
    refuse("a space has ", size_, " elements in ", fields.size(), " fields, but the limits are ",
           largest_field, " and ", detail::limits::entries);
  }
  fields_ = std::make_shared<const std::vector<Field>>(std::move(fields));
}

Space Space::with_channels(Channels channels) const {
  if (std::ranges::none_of(fields(), could_be_image))
    refuse("'channels' applies to fields with three or four axes, and there is none in ",
           detail::describe(*this));
  Space made = *this;
  made.channels_ = channels;
  return made;
}

Space detail::with_fields(const Space& space, std::vector<Field> fields) {
  const Space made(std::move(fields));
  const std::optional<Channels> channels = space.channels();
  return channels && std::ranges::any_of(made.fields(), could_be_image)
             ? made.with_channels(*channels)
             : made;
}

const std::vector<Field>& Space::no_fields() {
  static const std::vector<Field> none;
  return none;
}

std::pair<const Field&, Index> Space::find(std::string_view name) const {
  Index offset = 0;
  for (const Field& field : fields()) {
    if (field.name == name) return {field, offset};
    offset += field.size();
  }
  std::vector<std::string> names;
  for (const Field& field : fields()) {
    if (!field.name.empty()) names.push_back(field.name);
  }
  refuse(detail::unknown_name("field", name, names));
}

Box::Box(Shape shape, double low, double high)
    : Box(std::move(shape), std::vector{low}, std::vector{high}) {}

Box::Box(Shape shape, std::vector<double> low, std::vector<double> high)
    : Space({Field{"", Kind::real, std::move(shape), std::move(low), std::move(high)}}) {}

Discrete::Discrete(Index count, Index start)
    : Space({Field{
          "", Kind::integer, {}, {static_cast<double>(start)}, last_choices({count}, start)}}) {}

MultiDiscrete::MultiDiscrete(const std::vector<Index>& counts)
    : Space({Field{"", Kind::integer, {std::ssize(counts)}, {0}, last_choices(counts, 0)}}) {}

MultiBinary::MultiBinary(Shape shape)
    : Space({Field{"", Kind::boolean, std::move(shape), {0}, {1}}}) {}

Image::Image(Shape shape) : Space({Field{"", Kind::byte, std::move(shape), {0}, {255}}}) {}

Dict::Dict(const std::vector<std::pair<std::string, Space>>& entries) : Space(flatten(entries)) {}

Index EnvironmentSpec::mask_size() const {
  Index size = 0;
  for (const Field& field : action.fields()) {
    if (!masked || field.kind != Kind::integer) continue;
    for (Index i = 0; i < field.size(); ++i) size += field.choices(i);
  }
  return size;
}

void EnvironmentSpec::fields(Fields& table) {
  add_space(table, "observation", observation);
  add_space(table, "action", action);
  table.add("masked", masked, "Whether observations come with a mask of legal actions.");
  std::optional<Channels> channels = observation.channels();
  if (detail::visitor_of(table).since_version_2(channels.has_value()))
    table.add("channels", channels, "The layout of the observation's images.");
  if (channels && detail::is_reading(table)) observation = observation.with_channels(*channels);
}

namespace detail {

bool has_channels(const Space& space, const Field& field) {
  return space.channels() && could_be_image(field);
}

Field stored_field(const Space& space, Field field) {
  if (!has_channels(space, field)) return field;
  const auto sides = field.shape.end() - (space.channels() == Channels::last ? 3 : 2);
  field.shape = {field.size() / (sides[0] * sides[1]), sides[0], sides[1]};
  return field;
}

std::string describe(const Space& space) {
  std::vector<std::string> parts;
  for (const Field& field : space.fields()) {
    std::string part = text(field.name, space.named() ? ": " : "", name_of(field.kind));
    if (!field.shape.empty()) part += text(" ", field.shape);
    if (const auto channels = space.channels(); channels && could_be_image(field))
      part += text(" with channels ", name_of(*channels));
    if (field.kind == Kind::integer || (field.kind == Kind::real && field.bounded())) {
      part += text(" ", static_cast<float>(std::ranges::min(field.lows)), "..",
                   static_cast<float>(std::ranges::max(field.highs)));
    }
    parts.push_back(std::move(part));
  }
  return space.named() ? text("{", parts, "}") : text(parts);
}

std::string describe_element(std::string_view role, const Field& field, Index element) {
  return text(role, field.name.empty() ? "" : text(" '", field.name, "'"),
              field.shape.empty() ? "" : text("[", element, "]"));
}

EnvironmentSpec checked(const EnvironmentSpec& spec) {
  if (spec.observation.size() == 0) refuse("the spec has no observation space; give it a Box, say");
  if (spec.action.size() == 0) refuse("the spec has no action space; give it a Box or a Discrete");
  if (spec.action.size() > limits::action_values)
    refuse("the action has ", spec.action.size(), " elements, which is over the limit of ",
           limits::action_values);
  for (const Field& field : spec.action.fields()) {
    if (field.kind == Kind::byte) refuse("an action cannot be an Image; use MultiDiscrete or Box");
  }
  if (spec.masked && spec.mask_size() == 0) {
    refuse("the spec is masked, but masks apply to integer actions and the action is ",
           describe(spec.action));
  }
  return spec;
}

EnvironmentSpec ordered_like(const EnvironmentSpec& spec, const EnvironmentSpec& model) {
  EnvironmentSpec ordered = spec;
  ordered.observation = sorted_like(spec.observation, model.observation);
  ordered.action = sorted_like(spec.action, model.action);
  return ordered;
}

void require_same(const EnvironmentSpec& expected, const EnvironmentSpec& environment,
                  std::string_view user) {
  if (expected == environment) return;
  const auto summary = [](const EnvironmentSpec& spec) {
    return text("observation ", describe(spec.observation), " and ", spec.masked ? "masked " : "",
                "action ", describe(spec.action));
  };
  refuse(user, " was made for ", summary(expected), ", but the environment has ",
         summary(expected) == summary(environment) ? "other bounds" : summary(environment),
         ordered_like(environment, expected) == expected
             ? ". Only the order of the fields differs; list them in the first order"
             : "");
}

}  // namespace detail
}  // namespace tandem
