#include "dense/placement.hpp"

#include <optional>

namespace tandem::detail {
namespace {

bool works_in_place(const Node& node) {
  if (node.is<op::Reshape>())
    return node.form == Form::list || (node.form == Form::image && node.channels() == 1);
  return node.is<op::Activate>() || node.is<op::LayerNorm>() || node.is<op::BatchNorm>() ||
         node.is<op::Add>();
}

}  // namespace

Placement::Placement(const Plan& plan) : nodes(plan.nodes.size()) {
  const auto add_buffer = [&](Index width) {
    widths.push_back(width);
    return Slice{widths.size() - 1, 0, width};
  };
  // The last reader of a value decides where it lies.
  nodes.back().to = add_buffer(plan.nodes.back().size());
  for (std::size_t index = nodes.size(); index-- > 0;) {
    const Node& node = plan.nodes[index];
    NodePlaces& places = nodes[index];
    Index column = places.to.column;
    for (const std::size_t& input : node.inputs) {
      const Node& source = plan.nodes[input];
      const bool overwrites = works_in_place(node) && &input == &node.inputs.back();
      std::optional<Slice> wanted;
      if (overwrites) wanted = places.to;
      if (node.is<op::Join>())
        wanted =
            Slice{places.to.buffer, std::exchange(column, column + source.size()), source.size()};

      Slice& home = nodes[input].to;
      const bool shared = home.width > 0;
      // An activation's derivative follows from its output, which so has to be kept.
      const bool copied =
          shared ? !source.is<op::Presence>() : overwrites && source.is<op::Activate>();
      if (!shared) home = wanted && !copied ? *wanted : add_buffer(source.size());
      if (copied)
        places.copies.push_back(
            {input, home, wanted ? *wanted : add_buffer(source.size()), shared});
      places.from.push_back(copied ? places.copies.back().to : home);
    }
  }
}

Turn::Turn(const Node& from, const Node& to) : columns(to.size()) {
  if (to.form == Form::image) rows = to.channels();
  if (from.form == Form::image) rows = from.positions();
  columns /= rows;
}

Window window_over_entities(const Node& list) {
  const Index frames = list.shape[0];
  const Index entities = list.shape[1];
  return {.channels = list.channels(),
          .down = {.input = frames, .output = frames},
          .across = {.input = entities, .kernel = entities}};
}

}  // namespace tandem::detail
