#pragma once

// The two directions of an `Archive`, over a tensor file.

#include <map>

#include "io/tensor_file.hpp"

namespace tandem::detail {

/// What an archive holds. A backup is put back just as it was, even if it is not finite.
enum class Contents : std::uint8_t { everything, without_replay, backup };

class ArchiveWriter final : public Archive {
 public:
  explicit ArchiveWriter(Contents contents) : contents_(contents) {}

  bool loading() const override { return false; }
  bool keeps_replay() const override { return contents_ != Contents::without_replay; }
  /// They live as long as this and whatever it has borrowed.
  std::vector<TensorView> tensors() const;

 private:
  struct Tensor {
    TensorView view;
    std::vector<std::byte> copy{};
  };

  bool checks() const override { return contents_ != Contents::backup; }
  void move(const Item& item) override;

  Contents contents_;
  std::map<std::string, Tensor> tensors_;
};

class ArchiveReader final : public Archive {
 public:
  ArchiveReader(TensorFile& file, Contents contents);

  bool loading() const override { return true; }
  void skip(std::string_view name) override;
  bool has_group(std::string_view name) const;
  /// Refuses a file with anything that has not been read.
  void finish() const;

 private:
  struct Cursor {
    const TensorFile::Entry* entry = nullptr;
    std::uint64_t position = 0;
    /// The whole tensor, while it is being read in pieces.
    std::vector<std::byte> cache{};
  };

  bool checks() const override { return contents_ != Contents::backup; }
  void move(const Item& item) override;
  void expect(std::string_view name, Index count, Index bytes) override;
  Cursor& find(const std::string& name);

  TensorFile& file_;
  Contents contents_;
  std::map<std::string, Cursor> cursors_;
};

}  // namespace tandem::detail
