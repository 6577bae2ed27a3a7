#include "nn/embedders.hpp"

#include <algorithm>

namespace tandem::detail {
namespace {

bool is_planar(const Field& field) {
  return field.kind != Kind::integer && (field.shape.size() == 2 || field.shape.size() == 3);
}

bool needs_image(const Layer& layer) { return layer.kernel || layer.pool; }

std::vector<Layer> scheme_layers(Scheme scheme, bool image) {
  using Layers = std::vector<Layer>;
  const auto stage = [](Index channels) {
    return Layer{.size = channels,
                 .kernel = 3,
                 .padding = 1,
                 .pool = Pooling{.kernel = 3, .stride = 2, .padding = 1},
                 .blocks = 2};
  };
  switch (scheme) {
    case Scheme::shallow:
      return image ? Layers{Layer{32, 8, 4}} : Layers{Layer{128}};
    case Scheme::medium:
      return image ? Layers{{32, 8, 4}, {64, 4, 2}, {64, 3, 1}} : Layers{Layer{256}};
    case Scheme::deep:
      return image ? Layers{{32, 5, 2},  {32, 3, 1},  {64, 3, 2},  {64, 3, 1},
                            {128, 3, 2}, {128, 3, 1}, {256, 3, 2}, {256, 3, 1}}
                   : Layers{{128}, {128}, {128}};
    case Scheme::impala:
      return {stage(16), stage(32), stage(32)};
    default:
      return {};
  }
}

/// For an image that is too small for the usual scheme.
std::vector<Layer> small_image_layers(Index side) {
  const auto convolution = [](Index channels, Index stride) {
    return Layer{.size = channels, .kernel = 3, .stride = stride, .padding = 1};
  };
  return side < 16 ? std::vector{convolution(16, 1)}
                   : std::vector{convolution(16, 2), convolution(32, 2)};
}

/// The least side of an input from which `side` outputs come.
double side_before(double side, Index kernel, Index stride, const Padding& padding) {
  const Index reach = padding.number ? kernel - 2 * *padding.number : 1;
  return std::max(1.0, (side - 1) * static_cast<double>(stride) + static_cast<double>(reach));
}

/// Checks one field's embedder, and adds it to the graph.
class EmbedderLowering {
 public:
  EmbedderLowering(GraphBuilder& graph, const Field& field)
      : graph_(graph),
        spec_(graph.plan().spec),
        field_(stored_field(spec_.observation, field)),
        is_declared_image_(has_channels(spec_.observation, field)),
        embedder_(embedder_of(spec_.options, field.name)),
        label_(field.name.empty() ? "the embedder" : text("the embedder of '", field.name, "'")),
        prefix_(text("embedders.", field.name, field.name.empty() ? "" : ".")),
        layers_(listed_layers()),
        style_{.batch_norm = embedder_.batch_norm,
               .activation = embedder_.activation.value_or(
                   spec_.options.activation.value_or(Activation::relu)),
               .dropout = embedder_.dropout} {
    if (std::ranges::none_of(layers_, [](const Layer& layer) { return layer.size > 0; }) &&
        (embedder_.activation || embedder_.batch_norm || embedder_.dropout > 0)) {
      refuse(label_, " has no layers for its activation, batch_norm or dropout to follow; give it ",
             layers_.empty() ? "a scheme" : "one with a 'size'");
    }
    if (embedder_.dimensions && std::ranges::none_of(layers_, needs_image))
      refuse(label_, " has 'dimensions', but no convolution or pool; leave it out");
  }

  Embedded lower(Index offset) {
    const std::size_t input = graph_.plan().inputs.size();
    const Index size = graph_.plan().inputs.emplace_back(planned_input(offset)).size;
    Value value = graph_.add(op::Encode{input}, {}, {size});
    if (embedder_.entities) {
      value = lower_list(input, value);
      return {value, graph_[value].shape};
    }
    const std::optional<Shape> image = image_shape();
    if (layers_.empty()) return {value, image.value_or(Shape{size})};
    if (!image && needs_image(layers_.front())) {
      refuse(label_, " has a convolution or a pool in ",
             dimensions() == 1
                 ? "one dimension, which needs [length] or [channels, length]"
                 : "two dimensions, which needs [height, width] or [channels, height, width]",
             ", and gets ", name_of(field_.kind), " ", field_.shape,
             field_.kind == Kind::integer
                 ? "; give each kind of tile a plane of 0 and 1, in a MultiBinary"
                 : "; change 'dimensions', or use linear layers");
    }
    if (image && (needs_image(layers_.front()) || layers_.front().module)) {
      require_room(*image);
      value = graph_.add(op::Reshape{}, {value}, *image, Form::image);
    }
    value = lower_layers(value);
    return {value, {graph_[value].size()}};
  }

 private:
  using Value = GraphBuilder::Value;

  std::vector<Layer> listed_layers() const {
    if (!embedder_.layers.empty()) return embedder_.layers;
    if (embedder_.entities && !embedder_.scheme) return {Layer{64}, Layer{64}};
    const bool convolves =
        (is_declared_image_ || (field_.kind == Kind::byte && is_image(field_))) &&
        !spec_.options.module;
    if (convolves && !embedder_.scheme && dimensions() == 2) {
      constexpr Index least_for_medium = 36;
      const Index side = std::min(field_.shape.end()[-2], field_.shape.back());
      if (side < least_for_medium) {
        graph_.plan().needs_version_2 = true;
        return small_image_layers(side);
      }
    }
    return scheme_layers(embedder_.scheme.value_or(convolves ? Scheme::medium : Scheme::empty),
                         !embedder_.entities && (is_image(field_) || embedder_.dimensions));
  }

  PlannedInput planned_input(Index offset) const {
    Index width = field_.size();
    if (field_.kind == Kind::integer) {
      width = 0;
      for (Index i = 0; i < field_.size(); ++i) width += field_.choices(i);
    }
    PlannedInput input{.field = field_,
                       .offset = offset,
                       .size = width * spec_.history,
                       .rescale = static_cast<float>(
                           embedder_.rescale.value_or(field_.kind == Kind::byte ? 255 : 1)),
                       .shift = static_cast<float>(embedder_.offset),
                       .low = static_cast<float>(embedder_.clip_low.value_or(-infinity)),
                       .high = static_cast<float>(embedder_.clip_high.value_or(infinity))};
    input.verbatim = field_.kind == Kind::real && spec_.history == 1 && !input.transforms();
    if (field_.kind != Kind::integer || !input.transforms()) return input;
    if (spec_.options.embedders.contains(field_.name) || spec_.observation.fields().size() == 1) {
      refuse(label_,
             " cannot rescale, offset or clip an integer, which goes in one-hot; use a Box for a "
             "quantity");
    }
    return {.field = field_, .offset = offset, .size = input.size};
  }

  Index dimensions() const {
    return embedder_.dimensions.value_or(field_.shape.size() == 1 ? 1 : 2);
  }

  /// Unset if the field goes in flat. Frames are stacked as further channels.
  std::optional<Shape> image_shape() const {
    const bool wanted = !layers_.empty() && needs_image(layers_.front());
    const auto axes = std::ssize(field_.shape);

    if (field_.kind == Kind::integer || !(wanted || is_image(field_)) || axes < dimensions() ||
        axes > dimensions() + 1)
      return std::nullopt;
    Shape shape(field_.shape.end() - dimensions(), field_.shape.end());
    shape.insert(shape.begin(), field_.size() / element_count(shape) * spec_.history);
    return shape;
  }

  void require_room(const Shape& image) const {
    double side = 1;
    for (std::size_t i = layers_.size(); i-- > 0;) {
      const Layer& layer = layers_[i];
      if (const auto& pool = layer.pool; pool && pool->kernel)
        side =
            side_before(side, *pool->kernel, pool->stride.value_or(*pool->kernel), pool->padding);
      if (layer.kernel) side = side_before(side, *layer.kernel, layer.stride, layer.padding);
    }
    if (image.size() == 3 && static_cast<double>(std::min(image[1], image[2])) < side) {
      refuse(label_, " needs an image of at least ", side, "x", side, ", not ", image[1], "x",
             image[2],
             " (shapes are [channels, height, width]); use a shallower scheme, smaller kernels, "
             "padding, or the scheme 'empty' to flatten it");
    }
  }

  Value lower_layers(Value value) {
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      if (needs_image(layers_[i]) && graph_[value].form != Form::image) {
        refuse(label_, " has a convolution or a pool, which needs an image before it and gets ",
               graph_[value].shape, "; use a layer with no 'kernel'");
      }
      const bool blocks_follow =
          i + 1 < layers_.size() && layers_[i + 1].kernel && layers_[i + 1].blocks > 0;
      value = graph_.layer(text(prefix_, i), value, layers_[i], style_, blocks_follow);
    }
    return value;
  }

  /// Each frame of a history is a list of its own.
  Value lower_list(std::size_t input, Value flat) {
    if (field_.kind == Kind::integer || field_.shape.size() != 2) {
      refuse(label_, " has 'entities', which needs a Box of [entities, features], not ",
             name_of(field_.kind), " ", field_.shape,
             "; give it only to such fields, in 'embedders'");
    }
    if (embedder_.batch_norm)
      refuse(label_, " has 'entities' and batch_norm, which would count the absent ones; keep one");
    if (std::ranges::any_of(layers_,
                            [](const Layer& layer) { return needs_image(layer) || layer.module; }))
      refuse(label_, " has 'entities', so its layers have to be linear");

    const Entities& entities = *embedder_.entities;
    const Shape shape{spec_.history, field_.shape[0], field_.shape[1]};
    const Value presence = graph_.add(op::Presence{input}, {}, {shape[0] * shape[1]});
    Value list = lower_layers(graph_.add(op::Reshape{}, {flat}, shape, Form::list));
    const Index width = graph_[list].channels();
    const Index heads = entities.heads.value_or(4);
    if (entities.attention > 0 && width % heads != 0)
      refuse(label_, " gives each entity ", width, " features, which its ", heads,
             " attention heads cannot share equally; change entities.heads or the last layer");
    for (Index i = 0; i < entities.attention; ++i)
      list = graph_.transformer_layer(text(prefix_, "attention.", i), list, presence, heads,
                                      style_.activation);
    return graph_.add(op::PoolEntities{entities.pool}, {list, presence}, {spec_.history * width});
  }

  GraphBuilder& graph_;
  const NetworkSpec& spec_;
  Field field_;
  bool is_declared_image_;
  Embedder embedder_;
  std::string label_;
  std::string prefix_;
  std::vector<Layer> layers_;
  LayerStyle style_;
};

}  // namespace

bool is_image(const Field& field) {
  return is_planar(field) && (field.kind == Kind::byte || field.shape.size() == 3);
}

Embedded embed(GraphBuilder& graph, const Field& field, Index offset) {
  return EmbedderLowering(graph, field).lower(offset);
}

}  // namespace tandem::detail
