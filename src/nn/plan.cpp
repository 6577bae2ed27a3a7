#include "tandem/nn/detail/plan.hpp"

#include <algorithm>

#include "nn/embedders.hpp"
#include "platform/system.hpp"
#include "tandem/nn/detail/row_layout.hpp"

namespace tandem::detail {
namespace {

/// A lone field keeps its shape, so that a module can convolve it.
void lower_module(GraphBuilder& graph, const std::vector<Embedded>& fields,
                  std::vector<GraphBuilder::Value> values) {
  const NetworkSpec& spec = graph.plan().spec;
  const NetworkOptions& options = spec.options;
  if (options.activation || options.initializer || options.output_scale || options.layer_norm ||
      options.recurrent || options.action_layer > 0 || options.blocks > 0 ||
      !(options.hidden.empty() || options.hidden == NetworkOptions().hidden)) {
    refuse(
        "a network's 'module' replaces its layers, so hidden, activation, initializer, "
        "output_scale, layer_norm, blocks, recurrent and action_layer would do nothing; leave them "
        "out");
  }
  if (fields.size() > 1) values = {graph.join(values)};
  const Shape shape = fields.size() > 1 ? graph[values.front()].shape : fields.front().shape;
  if (shape.size() > 1) values = {graph.add(op::Reshape{}, values, shape, Form::image)};
  if (spec.actions > 0) values.push_back(graph.add(op::Actions{}, {}, {spec.actions}));
  graph.add(op::Module{"module", *options.module, shape}, values, {spec.outputs});
}

void check_trunk(const NetworkSpec& spec) {
  const NetworkOptions& options = spec.options;
  if (options.action_layer > 0 && spec.actions == 0) {
    refuse(
        "action_layer is for the critic_network of ddpg, td3, td7 or sac, and this network takes "
        "no action");
  }
  if (options.action_layer > std::ssize(options.hidden)) {
    refuse("action_layer is ", options.action_layer, ", but there are only ", options.hidden.size(),
           " hidden layers");
  }
  if (options.layer_norm && options.hidden.empty())
    refuse("layer_norm applies to hidden layers, and there are none; leave it out");
  if (options.blocks > 0 && options.hidden.empty())
    refuse("blocks follow the last hidden layer, and there is none; give 'hidden' their width");
  if (options.recurrent && spec.actions > 0)
    refuse("a critic of actions cannot be recurrent; use history_len");
}

void lower_trunk(GraphBuilder& graph, std::vector<GraphBuilder::Value> values) {
  const NetworkSpec& spec = graph.plan().spec;
  const NetworkOptions& options = spec.options;
  check_trunk(spec);
  const auto input_of = [&](Index layer) {
    if (spec.actions > 0 && layer == options.action_layer)
      values.push_back(graph.add(op::Actions{}, {}, {spec.actions}));
    return graph.join(values);
  };
  const auto depth = std::ssize(options.hidden);
  for (Index i = 0; i < depth; ++i) {
    values = {
        graph.layer(text("hidden.", i), input_of(i),
                    {.size = options.hidden[i], .blocks = i + 1 == depth ? options.blocks : 0},
                    {.layer_norm = options.layer_norm, .activation = *options.activation})};
  }
  GraphBuilder::Value last = input_of(depth);
  if (options.recurrent) last = graph.recur("recurrent", last, *options.recurrent);
  graph.linear("output", last, spec.outputs, PlannedParameter::Place::last);
}

void require_few_layers(const NetworkSpec& spec) {
  Index count = std::ssize(spec.options.hidden) + 2 * spec.options.blocks;
  for (const Field& field : spec.observation.fields()) {
    const Embedder embedder = embedder_of(spec.options, field.name);
    for (const Layer& layer : embedder.layers) count += 1 + 2 * layer.blocks;
    if (embedder.entities) count += 4 * embedder.entities->attention;
  }
  if (count > limits::layers)
    refuse("the network has ", count, " layers, which is over the limit of ", limits::layers);
}

/// Of entities, over all of a list's frames.
double pairs_in(const Node& list) {
  return static_cast<double>(list.positions()) * static_cast<double>(list.shape[1]);
}

void check_spec(NetworkSpec& spec) {
  FieldVisitor table;
  table.add("outputs", spec.outputs, {}, Range::at_least(1));
  table.add("options", spec.options, {});
  table.add("actions", spec.actions, {}, Range::at_least(0));
  table.add("history", spec.history, {}, Range::between(1, 1e4));
  table.add("mask_size", spec.mask_size, {}, Range::at_least(0));
  if (spec.observation.size() == 0) refuse("a network needs an observation space, such as a Box");
  for (const auto& entry : spec.options.embedders) spec.observation.find(entry.first);
  for (const std::string& name : spec.unseen) spec.observation.find(name);
  if (spec.options.embedder && spec.options.embedders.size() == spec.observation.fields().size()) {
    refuse("every field has an entry in 'embedders', so 'embedder' would do nothing; leave it out");
  }
}

}  // namespace

Plan::Plan(NetworkSpec wanted) : spec(std::move(wanted)) {
  check_spec(spec);
  require_few_layers(spec);
  resolve(spec.options);

  const std::vector<Field>& fields = spec.observation.fields();
  const auto is_seen = [&](const Field& field) {
    return std::ranges::find(spec.unseen, field.name) == spec.unseen.end();
  };
  const auto seen = std::ranges::count_if(fields, is_seen);
  if (seen == 0)
    refuse("every field of the observation is critic_only; leave the policy at least one");

  GraphBuilder graph(*this);
  std::vector<Embedded> embedded;
  std::vector<GraphBuilder::Value> values;
  const std::vector<Index> offsets = RowLayout::offsets(spec.observation);
  frame_width = offsets.back() + RowLayout::words_for_bytes(spec.mask_size);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (!is_seen(fields[i])) continue;
    const GraphBuilder::Value value =
        embedded.emplace_back(embed(graph, fields[i], offsets[i])).value;
    // Flattening at once keeps the parts of a join in the order in which they are worked out.
    values.push_back(spec.options.module && seen == 1 ? value : graph.flatten(value));
  }
  if (spec.options.module) {
    lower_module(graph, embedded, values);
  } else {
    lower_trunk(graph, values);
  }
  require_memory(sizeof(float) * weight_count(), text("a network of ", weight_count(), " weights"),
                 "use narrower layers");
  require_memory(sizeof(float) * activation_count(), "one pass through this network",
                 "use narrower layers");
}

double Plan::weight_count() const {
  double total = 0;
  for (const PlannedParameter& parameter : parameters) {
    double count = 1;
    for (const Index extent : parameter.shape) count *= static_cast<double>(extent);
    total += count;
  }
  return total;
}

double Plan::activation_count() const {
  double total = 0;
  for (const Node& node : nodes) {
    // These mostly write over their input, or into a later value.
    if (node.is<op::Activate>() || node.is<op::Add>() || node.is<op::Join>() ||
        node.is<op::Reshape>())
      continue;
    if (const auto* attend = node.as<op::Attend>())
      total += pairs_in(node) * static_cast<double>(attend->heads);
    total += static_cast<double>(node.size());
    if (const auto* recur = node.as<op::Recur>())
      total += static_cast<double>(parameters[recur->of_input.bias].shape.front() + state_size);
  }
  return total;
}

double Plan::multiply_adds() const {
  double total = weight_count();
  // A convolution's weights, and those of a list's layers, are used at further positions.
  const auto repeat = [&](const Node& node, const op::Affine& own) {
    total += static_cast<double>(element_count(parameters[own.weight].shape)) *
             static_cast<double>(node.positions() - 1);
  };
  for (const Node& node : nodes) {
    if (node.is<op::Attend>()) total += 2 * pairs_in(node) * static_cast<double>(node.channels());
    if (const auto* linear = node.as<op::Linear>()) repeat(node, linear->parameters);
    if (const auto* convolution = node.as<op::Convolution>()) repeat(node, convolution->parameters);
  }
  return total;
}

bool Plan::plain_input() const {
  const PlannedInput& first = inputs.front();
  return spec.observation.fields().size() == 1 && first.field.kind == Kind::real &&
         !first.transforms() && spec.mask_size == 0;
}

}  // namespace tandem::detail
