#include "env/kwargs.hpp"

#include <algorithm>
#include <cmath>

#include "io/json.hpp"
#include "tandem/env/detail/source.hpp"

namespace tandem::detail {
namespace {

/// A JSON object of any members, which a struct holds as text.
struct FreeObject {
  std::string& written;

  void fields(Fields& table) const {
    if (auto* reader = dynamic_cast<JsonReader*>(&visitor_of(table)))
      written = dump_json(reader->take_whole());
    const Json object = parse_json(written, "kwargs");
    if (!object.is_object()) table.refuse("must be a JSON object, {...}");
    if (auto* writer = dynamic_cast<JsonWriter*>(&visitor_of(table))) writer->put(object);
  }
};

struct ErasedOptions {
  const FieldTable& table_of_options;

  void fields(Fields& table) const { table_of_options(table); }
};

/// Gives the numeric members the values that are named by their paths.
class NumberSetter final : public FieldVisitor {
 public:
  explicit NumberSetter(const Metrics& values) : values_(values) {}

  void require_all_used() const {
    for (const auto& entry : values_) {
      if (std::ranges::count(numbers_, entry.first) == 0)
        detail::refuse(unknown_name("numeric parameter", entry.first, numbers_));
    }
  }

 private:
  bool present(bool has_value) override { return has_value || values_.find(path()); }
  void real(double& value) override {
    value = values_.find(numbers_.emplace_back(path())).value_or(value);
  }
  void integer(std::int64_t& value) override {
    const std::optional<double> given = values_.find(numbers_.emplace_back(path()));
    if (given) value = std::llround(std::clamp(*given, -0x1p62, 0x1p62));
  }
  void boolean(bool& value) override {
    const std::optional<double> given = values_.find(numbers_.emplace_back(path()));
    if (given) value = *given != 0;
  }

  const Metrics& values_;
  std::vector<std::string> numbers_;
};

void merge(Json& base, const Json& overrides) {
  for (const auto& item : overrides.items()) {
    Json& place = base[item.key()];
    if (place.is_object() && item.value().is_object()) {
      merge(place, item.value());
    } else {
      place = item.value();
    }
  }
}

/// Removes and returns the value that is or holds `path`, such as "motor.gain" or "gains[2]".
std::optional<Json> take_value(Json& object, std::string_view path) {
  const std::size_t end = path.find_first_of(".[");
  const auto found = find_member(object, path.substr(0, end));
  if (found == object.cend()) return std::nullopt;
  const std::string key = text(found.key());  // It outlives the member.
  const bool descends = end != std::string_view::npos && found->is_object();
  std::optional<Json> taken =
      descends ? take_value(object[key], path.substr(end + 1)) : std::make_optional<Json>(*found);
  if (taken && (!descends || object[key].empty())) object.erase(key);
  return taken;
}

}  // namespace

void add_kwargs(Fields& table, std::string& kwargs, std::string_view help, std::string_view name) {
  FreeObject object{kwargs};
  table.add(name, object, help);
}

bool has_kwargs(std::string_view kwargs) { return !parse_json(kwargs, "kwargs").empty(); }

std::string merged_kwargs(std::string_view base, std::string_view overrides) {
  Json merged = parse_json(base, "kwargs");
  merge(merged, parse_json(overrides, "kwargs"));
  return dump_json(merged);
}

std::optional<std::string> differing_parameter(const Curriculum& curriculum, std::string_view one,
                                               std::string_view other) {
  std::array both{parse_json(one, "kwargs"), parse_json(other, "kwargs")};
  for (const auto& entry : curriculum) {
    const Json value = take_value(both[0], entry.first).value_or(Json());
    if (value != take_value(both[1], entry.first).value_or(Json()) && !value.is_array())
      return entry.first;
  }
  return std::nullopt;
}

EvaluationParameters::EvaluationParameters(Curriculum training, std::string_view overrides)
    : curriculum(std::move(training)) {
  Json left = parse_json(overrides, "kwargs");
  for (const std::string& name : keys_of(curriculum)) {
    Json without = left;
    const std::optional<Json> value = take_value(without, name);
    if (!value) continue;
    if (value->is_number() || value->is_boolean()) {
      curriculum[name] = {
          .choices = {value->is_number() ? value->get<double>() : value->get<int>()}};
      left = without;
    } else {
      curriculum.erase(name);
    }
  }
  kwargs = dump_json(left);
}

void set_numbers(const FieldTable& options, const Metrics& values) {
  try {
    NumberSetter setter(values);
    options(setter);
    setter.require_all_used();
  } catch (const InputError& error) {
    refuse("cannot set the environment's parameters: ", error.what());
  }
}

std::string read_kwargs(const FieldTable& options, std::string_view kwargs, std::string_view key) {
  const Json document = Json::object({{key, parse_json(kwargs, key)}});
  ErasedOptions erased{options};
  JsonReader(document).add(key, erased, {});
  JsonWriter writer;
  writer.visit(erased);
  return dump_json(writer.document());
}

BatchFactory factory_of(BatchMaker maker) { return maker; }

const BatchMaker* maker_of(const BatchFactory& factory) { return factory.target<BatchMaker>(); }

std::string checked_kwargs(const BatchFactory& factory, std::string_view kwargs,
                           std::string_view key) {
  const BatchMaker* maker = maker_of(factory);
  if (maker != nullptr && maker->check)
    return maker->check(merged_kwargs(maker->kwargs, kwargs), key);
  if (!has_kwargs(kwargs)) return std::string(no_kwargs);
  refuse(key,
         " needs an environment that takes parameters: gym:ID, a command, or a factory such "
         "as [](const MyOptions& options) { return MySimulator(options); }");
}

std::unique_ptr<EnvironmentBatch> make_batch(const BatchFactory& factory, BatchRequest request) {
  request.kwargs = checked_kwargs(factory, request.kwargs, "evaluation.kwargs");
  const BatchMaker* maker = maker_of(factory);
  auto batch = maker != nullptr ? maker->make(request) : factory(request.size);
  if (!batch || batch->size() != request.size) {
    refuse("the factory was asked for ", request.size, " environments and made ",
           batch ? batch->size() : 0);
  }
  return batch;
}

bool makes_games(const BatchFactory& factory) {
  const BatchMaker* maker = maker_of(factory);
  return maker != nullptr && maker->game;
}

std::unique_ptr<GameBatch> make_games(const BatchFactory& factory, const BatchRequest& request) {
  if (!makes_games(factory))
    refuse("this needs a game of several players, and the environment is for one");
  return std::unique_ptr<GameBatch>(
      static_cast<GameBatch*>(make_batch(factory, request).release()));
}

}  // namespace tandem::detail
