#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "io/protobuf.hpp"
#include "tandem/core/matrix.hpp"

namespace tandem::detail {

/// Builds an ONNX model, in operator set 17. A value is known by its name.
class OnnxGraph {
 public:
  using Value = std::string;
  /// As onnx.proto numbers them.
  enum class Type : std::uint8_t { float32 = 1, uint8 = 2, int64 = 7, boolean = 9 };

  struct Attribute {
    std::string name;
    /// One integer, or else a list.
    Index value = 0;
    std::vector<Index> values{};
  };

  /// `wanted`, with underscores after it for as long as that is taken.
  std::string claim(std::string wanted);

  /// Shapes leave out the batch, which comes first and is free. Names have to be claimed.
  void input(const std::string& name, Type type, const Shape& shape);
  void output(const std::string& name, Type type, const Shape& shape, const Value& rows);

  Value floats(std::span<const float> values, const Shape& shape = {});
  Value scalar(float value) {
    return constant(Type::float32, {}, std::as_bytes(std::span(&value, 1)));
  }
  Value integers(const std::vector<Index>& values, const Shape& shape = {});

  Value add(std::string_view operation, const std::vector<Value>& inputs,
            const std::vector<Attribute>& attributes = {});
  Value cast(const Value& value, Type type) {
    return add("Cast", {value}, {{"to", static_cast<Index>(type)}});
  }
  Value clip(const Value& value, float low, float high) {
    return add("Clip", {value, scalar(low), scalar(high)});
  }
  Value reshape(const Value& value, Shape shape);
  /// These three work along the axis after the batch.
  Value columns(const Value& value, Index first, Index count);
  Value pick(const Value& value, const std::vector<Index>& indices, const Shape& shape = {});
  Value join(const std::vector<Value>& values);

  std::string model(const std::map<std::string, std::string>& metadata) const;

 private:
  Value constant(Type type, const Shape& shape, std::span<const std::byte> data);
  void add_node(std::string_view operation, const std::vector<Value>& inputs, const Value& result,
                const std::vector<Attribute>& attributes);

  Protobuf graph_;
  std::set<std::string> names_;
};

}  // namespace tandem::detail
