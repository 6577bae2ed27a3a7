#pragma once

// State on its way to another rank: what `persist` lists, in its order and without the names. Both
// ends are the same program, so this is no file format.

#include <algorithm>

#include "distributed/transport.hpp"
#include "tandem/core/detail/archive.hpp"

namespace tandem::detail {

class WireWriter final : public Archive {
 public:
  bool loading() const override { return false; }
  Bytes take() { return std::move(bytes_); }

 private:
  bool checks() const override { return false; }
  void move(const Item& item) override {
    bytes_.insert(bytes_.end(), item.bytes.begin(), item.bytes.end());
  }

  Bytes bytes_;
};

class WireReader final : public Archive {
 public:
  explicit WireReader(std::span<const std::byte> bytes) : rest_(bytes) {}
  bool loading() const override { return true; }

 private:
  bool checks() const override { return false; }
  void expect(std::string_view name, Index count, Index bytes) override {
    if (bytes > 0 && count > std::ssize(rest_) / bytes)
      throw Error(
          text("a message from another rank ends at its '", name, "'; is that the same program?"));
  }
  void move(const Item& item) override {
    expect(item.name, std::ssize(item.bytes), 1);
    std::ranges::copy(rest_.first(item.bytes.size()), item.bytes.begin());
    rest_ = rest_.subspan(item.bytes.size());
  }

  std::span<const std::byte> rest_;
};

/// What `persist(Archive&)` saves.
template <class Persist>
Bytes to_wire(const Persist& persist) {
  WireWriter writer;
  persist(writer);
  return writer.take();
}

}  // namespace tandem::detail
