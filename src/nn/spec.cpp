#include "tandem/nn/spec.hpp"

namespace tandem {

void NetworkOptions::fields(Fields& table) {
  table.add("hidden", hidden, "The widths of the hidden layers.", detail::a_width);
  table.add("activation", activation, "identity, relu, tanh, elu, silu or gelu.");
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
  table.add("recurrent", recurrent, "lstm, gru or mingru, for a policy that has to remember.");
  detail::FieldVisitor& visitor = detail::visitor_of(table);
  visitor.since_version_2(activation > Activation::elu);
  if (visitor.since_version_2(blocks > 0))
    table.add("blocks", blocks, "Pre-norm residual blocks after the last hidden layer.",
              detail::a_depth);
}

Embedder detail::embedder_of(const NetworkOptions& options, const std::string& field) {
  const auto own = options.embedders.find(field);
  return own != options.embedders.end() ? own->second : options.embedder.value_or(Embedder());
}

void detail::resolve(NetworkOptions& options, const NetworkDefaults& defaults) {
  // A module brings its own layers. The plan refuses what it would make meaningless.
  if (options.module) return;
  options.activation = options.activation.value_or(defaults.activation);
  options.initializer = options.initializer.value_or(defaults.initializer);
  options.output_scale = options.output_scale.value_or(defaults.output_scale);
}

}  // namespace tandem
