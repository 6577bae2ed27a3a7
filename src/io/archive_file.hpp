#pragma once

// The two directions of an `Archive`, over a tensor file.

#include <functional>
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

class ArchiveReader : public Archive {
 public:
  ArchiveReader(TensorFile& file, Contents contents);

  bool loading() const override { return true; }
  void skip(std::string_view name) override;
  bool has_group(std::string_view name) const;
  /// Refuses a file with anything that has not been read.
  void finish() const;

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
  Cursor& find(const std::string& name);

  TensorFile& file_;
  Contents contents_;
  std::map<std::string, Cursor> cursors_;
};

}  // namespace tandem::detail
