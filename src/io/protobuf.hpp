#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

namespace tandem::detail {

/// Writes one message in the wire format of Protocol Buffers. ONNX and TensorBoard need only these
/// four kinds of field, which is not worth a run-time dependency that hosts have in other versions.
class Protobuf {
 public:
  Protobuf& integer(int field, std::int64_t value) {
    key(field, 0);
    varint(static_cast<std::uint64_t>(value));
    return *this;
  }
  /// A float or a double.
  template <std::floating_point Real>
  Protobuf& real(int field, Real value) {
    key(field, sizeof(Real) == 4 ? 5 : 1);
    bytes_.append(std::bit_cast<std::array<char, sizeof(Real)>>(value).data(), sizeof(Real));
    return *this;
  }
  Protobuf& string(int field, std::string_view value) {
    key(field, 2);
    varint(value.size());
    bytes_ += value;
    return *this;
  }
  Protobuf& message(int field, const Protobuf& inner) { return string(field, inner.bytes_); }

  const std::string& bytes() const { return bytes_; }

 private:
  void key(int field, int wire_type) { varint(8 * field + wire_type); }
  void varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) bytes_ += static_cast<char>(value | 0x80U);
    bytes_ += static_cast<char>(value);
  }

  std::string bytes_;
};

}  // namespace tandem::detail
