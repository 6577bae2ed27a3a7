#pragma once

// The two directions of an `Archive`, over a tensor file.

#include <functional>
#include <map>

#include "io/tensor_file.hpp"

namespace tandem::detail {

/// What an archive holds. A backup is put back just as it was, even if it is not finite. It leaves
/// out the postponed arrays, which a load does not touch until it can no longer be refused.
enum class Contents : std::uint8_t { everything, without_replay, backup };

class ArchiveWriter final : public Archive {
 public:
  explicit ArchiveWriter(Contents contents) : contents_(contents) {}

  bool loading() const override { return false; }
  bool keeps_replay() const override { return contents_ != Contents::without_replay; }
  /// They live as long as this and the owners of the postponed arrays.
  std::vector<TensorView> tensors() const;

 private:
  struct Tensor {
    TensorView view;
    std::vector<std::byte> copy{};
  };

  bool checks() const override { return contents_ != Contents::backup; }
  void move(const Item& item) override;
  bool postpone(std::string_view name, const Bulk& owned) override;
  bool postpone(std::string_view name, MatrixView rows, const RowCheck& require_valid) override;

  Contents contents_;
  std::map<std::string, Tensor> tensors_;
};

class ArchiveReader : public Archive {
 public:
  ArchiveReader(TensorFile& file, Contents contents);

  bool loading() const override { return true; }
  void skip(std::string_view name) override;
  bool lacks(std::string_view name) const override;
  bool has(std::string_view name) const override { return !lacks(name); }
  void when_loaded(const std::function<void()>& work) override { postponed_.push_back(work); }
  /// Refuses a file with anything that has not been read, except in that group.
  void require_read_outside(std::string_view group) const;
  /// The same with no exception. It then loads the postponed arrays.
  void finish();

  /// The float tensors directly in a group, each with its shape, by the rest of their names.
  std::map<std::string, Shape> shapes_in(std::string_view group) const;

  // For migrations, before anything is read. They change what the reader shows, and not the file.

  /// Replaces each tensor's name with the one that `new_name` gives for it.
  void rename(const std::function<std::string(std::string)>& new_name);
  /// Adds the tensors that `persist` saves, as defaults for state that the file lacks.
  void insert(const std::function<void(Archive&)>& persist);
  /// Reads a tensor of one number, and leaves it to be read again.
  template <class T>
  T peek(const std::string& name) {
    T value{};
    add(name, value);
    find(name).position = 0;
    return value;
  }

 private:
  struct Cursor {
    TensorFile::Entry entry{};
    std::uint64_t position = 0;
    /// The whole tensor, if it was inserted or is being read in parts.
    std::vector<std::byte> cache{};
  };

  bool checks() const override { return contents_ != Contents::backup; }
  void move(const Item& item) override;
  void expect(std::string_view name, Index count, Index bytes) override;
  bool postpone(std::string_view name, const Bulk& owned) override;
  bool postpone(std::string_view name, MatrixView rows, const RowCheck& require_valid) override;
  Cursor& find(const std::string& name);

  TensorFile& file_;
  Contents contents_;
  std::map<std::string, Cursor> cursors_;
  std::vector<std::function<void()>> postponed_;
};

}  // namespace tandem::detail
