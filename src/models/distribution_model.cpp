#include "tandem/models/distribution_model.hpp"

namespace tandem {

void DistributionOptions::fields(Fields& table) {
  table.add("type", type,
            "For every field that it can describe. Unset: bernoulli for bools, categorical for "
            "integers, beta for bounded reals and gaussian for others.");
  table.add("by_field", by_field, "For single fields, by name.");
  table.add("initial_deviation", initial_deviation,
            "A Gaussian's first deviation, before any squashing. Unset: 1.",
            Range::between(1e-6, 1e6));
}

namespace detail {
namespace {

/// Each has one of the same name.
Decoding decoding_of(Distribution distribution) {
  const auto names = names_of(Decoding{});
  return static_cast<Decoding>(std::ranges::find(names, name_of(distribution)) - names.begin());
}
static_assert(std::ranges::all_of(names_of(Distribution{}), [](std::string_view name) {
  return std::ranges::count(names_of(Decoding{}), name) == 1;
}));

}  // namespace

Decoding stochastic_decoding(const Field& field, const DistributionOptions& options) {
  if (const auto own = options.by_field.find(field.name); own != options.by_field.end())
    return decoding_of(own->second);
  if (options.type && serves(decoding_of(*options.type), field)) return decoding_of(*options.type);
  if (field.kind == Kind::real) return field.bounded() ? Decoding::beta : Decoding::gaussian;
  return field.kind == Kind::boolean ? Decoding::bernoulli : Decoding::categorical;
}

Heads stochastic_heads(const EnvironmentSpec& spec, const DistributionOptions& options) {
  for (const auto& entry : validated(options).by_field) spec.action.find(entry.first);
  std::vector<Decoding> decodings;
  bool type_used = !options.type;
  for (const Field& field : spec.action.fields()) {
    decodings.push_back(stochastic_decoding(field, options));
    type_used = type_used || (!options.by_field.contains(field.name) &&
                              decodings.back() == decoding_of(*options.type));
  }
  if (!type_used) {
    refuse("the distribution '", name_of(*options.type), "' is left with no field of the action ",
           describe(spec.action), " that it can describe; ", distribution_advice);
  }
  Heads heads(spec, decodings);
  if (options.initial_deviation && heads.deviations() == 0) {
    refuse("initial_deviation applies to Gaussian actions, and the action ", describe(spec.action),
           " has none; leave it out, or for a real action set the distribution's type to gaussian");
  }
  return heads;
}

}  // namespace detail
}  // namespace tandem
