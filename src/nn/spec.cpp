#include "tandem/nn/spec.hpp"

namespace tandem {

void CustomModule::fields(Fields& table) {
  const std::string before = name;
  table.add("name", name, "Its registered name.");
  if (name.empty()) table.refuse("needs a name");
  if (name != before) *this = std::any_cast<CustomModule>(table.part(kind, name));
}

void NetworkOptions::fields(Fields& table) {
  constexpr double widest = 1U << 20U;
  table.add("hidden", hidden, "The widths of the hidden layers.", Range::between(1, widest));
  table.add("activation", activation, "identity, relu, tanh or elu.");
  table.add("initializer", initializer, "fan_in, xavier, he or orthogonal.");
  table.add("output_scale", output_scale,
            "Scales the last layer's first weights; small values give an even first policy.",
            Range::at_least(0));
  table.add("layer_norm", layer_norm, "Normalises each hidden layer before its activation.");
  table.add("module", module, "Your own LibTorch module, in place of the hidden and last layers.");
}

void detail::resolve(NetworkOptions& options, const NetworkDefaults& defaults) {
  // A module brings its own layers. The plan refuses what it would make meaningless.
  if (options.module) return;
  options.activation = options.activation.value_or(defaults.activation);
  options.initializer = options.initializer.value_or(defaults.initializer);
  options.output_scale = options.output_scale.value_or(defaults.output_scale);
}

}  // namespace tandem
