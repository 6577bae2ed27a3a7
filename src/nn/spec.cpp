#include "tandem/nn/spec.hpp"

namespace tandem {

void NetworkOptions::fields(Fields& table) {
  table.add("hidden", hidden, "The widths of the hidden layers.", detail::a_width);
  table.add("activation", activation, "identity, relu, tanh or elu.");
  table.add("initializer", initializer, "fan_in, xavier, he or orthogonal.");
  table.add("output_scale", output_scale,
            "Scales the last layer's first weights; small values give an even first policy.",
            Range::at_least(0));
  table.add("layer_norm", layer_norm, "Normalises each hidden layer before its activation.");
  table.add("module", module, "Your own LibTorch module, in place of the hidden and last layers.");
  table.add("embedder", embedder, "For every observation field that has none of its own.");
  table.add("embedders", embedders, "For single fields, by name.");
  table.add("action_layer", action_layer,
            "For a critic: the hidden layers that come before the action joins.",
            Range::at_least(0));
  table.add("recurrent", recurrent, "lstm or gru, for a policy that has to remember.");
}

void detail::resolve(NetworkOptions& options, const NetworkDefaults& defaults) {
  // A module brings its own layers. The plan refuses what it would make meaningless.
  if (options.module) return;
  options.activation = options.activation.value_or(defaults.activation);
  options.initializer = options.initializer.value_or(defaults.initializer);
  options.output_scale = options.output_scale.value_or(defaults.output_scale);
}

}  // namespace tandem
