#include "export/onnx_graph.hpp"

#include "tandem/core/detail/text.hpp"

// The numbers of fields are those of onnx.proto.
namespace tandem::detail {
namespace {

Protobuf value_info(const std::string& name, OnnxGraph::Type type, const Shape& shape) {
  Protobuf axes;
  axes.message(1, Protobuf().string(2, "batch"));
  for (const Index extent : shape) axes.message(1, Protobuf().integer(1, extent));
  const Protobuf tensor = Protobuf().integer(1, static_cast<Index>(type)).message(2, axes);
  return Protobuf().string(1, name).message(2, Protobuf().message(1, tensor));
}

Shape or_flat(const Shape& shape, std::size_t size) {
  return shape.empty() ? Shape{static_cast<Index>(size)} : shape;
}

}  // namespace

std::string OnnxGraph::claim(std::string wanted) {
  while (!names_.insert(wanted).second) wanted += '_';
  return wanted;
}

void OnnxGraph::input(const std::string& name, Type type, const Shape& shape) {
  graph_.message(11, value_info(name, type, shape));
}

void OnnxGraph::output(const std::string& name, Type type, const Shape& shape, const Value& rows) {
  const Value shaped = reshape(rows, shape);
  add_node("Identity", {type == Type::float32 ? shaped : cast(shaped, type)}, name, {});
  graph_.message(12, value_info(name, type, shape));
}

OnnxGraph::Value OnnxGraph::constant(Type type, const Shape& shape,
                                     std::span<const std::byte> data) {
  Value name = claim(text("constant", names_.size()));
  Protobuf tensor;
  for (const Index extent : shape) tensor.integer(1, extent);
  tensor.integer(2, static_cast<Index>(type)).string(8, name);
  graph_.message(5, tensor.string(9, {reinterpret_cast<const char*>(data.data()), data.size()}));
  return name;
}

OnnxGraph::Value OnnxGraph::floats(std::span<const float> values, const Shape& shape) {
  return constant(Type::float32, or_flat(shape, values.size()), std::as_bytes(values));
}

OnnxGraph::Value OnnxGraph::integers(const std::vector<Index>& values, const Shape& shape) {
  return constant(Type::int64, or_flat(shape, values.size()), std::as_bytes(std::span(values)));
}

void OnnxGraph::add_node(std::string_view operation, const std::vector<Value>& inputs,
                         const Value& result, const std::vector<Attribute>& attributes) {
  constexpr Index one_integer = 2;
  constexpr Index several_integers = 7;
  Protobuf node;
  for (const Value& input : inputs) node.string(1, input);
  node.string(2, result).string(3, result).string(4, operation);
  for (const Attribute& given : attributes) {
    Protobuf attribute;
    attribute.string(1, given.name);
    if (given.values.empty()) attribute.integer(3, given.value);
    for (const Index value : given.values) attribute.integer(8, value);
    node.message(5, attribute.integer(20, given.values.empty() ? one_integer : several_integers));
  }
  graph_.message(1, node);
}

OnnxGraph::Value OnnxGraph::add(std::string_view operation, const std::vector<Value>& inputs,
                                const std::vector<Attribute>& attributes) {
  Value result = claim(text(operation, names_.size()));
  add_node(operation, inputs, result, attributes);
  return result;
}

OnnxGraph::Value OnnxGraph::reshape(const Value& value, Shape shape) {
  shape.insert(shape.begin(), 0);  // Keeps that extent.
  return add("Reshape", {value, integers(shape)});
}

OnnxGraph::Value OnnxGraph::columns(const Value& value, Index first, Index count) {
  return add("Slice", {value, integers({first}), integers({first + count}), integers({1})});
}

OnnxGraph::Value OnnxGraph::pick(const Value& value, const std::vector<Index>& indices,
                                 const Shape& shape) {
  return add("Gather", {value, integers(indices, shape)}, {{"axis", 1}});
}

OnnxGraph::Value OnnxGraph::join(const std::vector<Value>& values) {
  if (values.size() == 1) return values.front();
  return add("Concat", values, {{"axis", 1}});
}

std::string OnnxGraph::model(const std::map<std::string, std::string>& metadata) const {
  constexpr Index format_version = 8;
  constexpr Index operator_set = 17;
  Protobuf whole;
  whole.integer(1, format_version)
      .string(2, "Tandem")
      .message(7, Protobuf(graph_).string(2, "policy"));
  whole.message(8, Protobuf().string(1, "").integer(2, operator_set));
  for (const auto& [key, value] : metadata)
    whole.message(14, Protobuf().string(1, key).string(2, value));
  if (whole.bytes().size() >= 1U << 31U)
    refuse("the policy is too large for ONNX, whose files hold under 2 GiB");
  return whole.bytes();
}

}  // namespace tandem::detail
