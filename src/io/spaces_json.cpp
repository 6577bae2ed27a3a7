#include "io/spaces_json.hpp"

namespace tandem::detail {
namespace {

enum class SpaceType : std::uint8_t { box, discrete, multi_discrete, multi_binary, image, dict };

constexpr std::array<std::string_view, 6> names_of(SpaceType /*type*/) {
  return {"box", "discrete", "multi_discrete", "multi_binary", "image", "dict"};
}

template <class T>
T needed(Fields& table, std::string_view name) {
  std::optional<T> value;
  table.add(name, value, {});
  if (!value) table.refuse(text("needs '", name, "'"));
  return *value;
}

template <class T>
T optional(Fields& table, std::string_view name, T value, Range range = {}) {
  table.add(name, value, {}, range);
  return value;
}

/// Moves each element of a MultiDiscrete to its own start, if there are any.
Space shifted(const Fields& table, const Space& plain, const Shape& starts) {
  Field field = plain.fields().front();
  if (!starts.empty() && std::ssize(starts) != field.size())
    table.refuse("needs as many 'starts' as 'counts'");
  // Equal bounds are held once.
  field.lows.resize(field.size(), field.low(0));
  field.highs.resize(field.size(), field.high(0));
  for (std::size_t i = 0; i < starts.size(); ++i) {
    field.lows.at(i) += static_cast<double>(starts[i]);
    field.highs.at(i) += static_cast<double>(starts[i]);
  }
  return Space({field});
}

/// Reads its space where it stands in the document. `node` is that place.
struct SpaceReader {
  const Json* node = nullptr;
  Space space{};

  static const Json* member(Fields& table, const Json& parent, const std::string& name) {
    const auto found = find_member(parent, name);
    if (found == parent.end()) table.refuse(text("needs '", name, "'"));
    return &*found;
  }
  static Space read(Fields& table, const Json& parent, const std::string& name) {
    return optional(table, name, SpaceReader{member(table, parent, name)}).space;
  }

  /// One number for all elements, or a list.
  std::vector<double> bounds(Fields& table, const std::string& name, double open) const {
    constexpr Range any = Range::between(-infinity, infinity);
    if (const auto found = find_member(*node, name); found != node->end() && found->is_array())
      return optional(table, name, std::vector<double>(), any);
    return {optional(table, name, open, any)};
  }

  /// In the document's order, which a map would lose.
  struct Entries {
    const Json* node = nullptr;
    std::vector<std::pair<std::string, Space>> list{};

    void fields(Fields& table) {
      for (const auto& item : node->items())
        list.emplace_back(item.key(), read(table, *node, item.key()));
    }
  };

  void fields(Fields& table) {
    const auto type = needed<SpaceType>(table, "type");
    if (type == SpaceType::box) {
      const auto shape = needed<Shape>(table, "shape");
      const std::vector<double> low = bounds(table, "low", -infinity);
      space = Box(shape, low, bounds(table, "high", infinity));
    } else if (type == SpaceType::discrete) {
      const auto count = needed<Index>(table, "count");
      space = Discrete(count, optional(table, "start", Index{0}));
    } else if (type == SpaceType::dict) {
      space = Dict(optional(table, "fields", Entries{member(table, *node, "fields")}).list);
    } else if (type == SpaceType::multi_discrete) {
      const auto counts = needed<Shape>(table, "counts");
      space = shifted(table, MultiDiscrete(counts), optional(table, "starts", Shape()));
    } else if (type == SpaceType::multi_binary) {
      space = MultiBinary(optional(table, "shape", Shape()));
    } else {
      space = Image(needed<Shape>(table, "shape"));
    }
  }
};

struct SpecReader {
  const Json* node = nullptr;
  EnvironmentSpec spec{};

  void fields(Fields& table) {
    spec.observation = SpaceReader::read(table, *node, "observation");
    spec.action = SpaceReader::read(table, *node, "action");
    table.add("masked", spec.masked, {});
    if (const auto channels = optional(table, "channels", std::optional<Channels>()))
      spec.observation = spec.observation.with_channels(*channels);
  }
};

}  // namespace

EnvironmentSpec read_spaces(const Json& document) {
  // Under a name, so that a message starts with that rather than with "the config".
  const Json named = Json::object({{"spaces", document}});
  JsonReader reader(named);
  return checked(optional(reader, "spaces", SpecReader{&document}).spec);
}

}  // namespace tandem::detail
