#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tandem/core/detail/text.hpp"
#include "tandem/core/matrix.hpp"

namespace tandem::detail {

/// The widest come first, which is the order of a file's tensors.
enum class NumberType : std::uint8_t { f64, i64, f32, i32, u8 };

template <class T>
constexpr NumberType number_type() {
  if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == sizeof(double) ? NumberType::f64 : NumberType::f32;
  } else if constexpr (sizeof(T) == 1) {
    return NumberType::u8;
  } else {
    return sizeof(T) == sizeof(std::int64_t) ? NumberType::i64 : NumberType::i32;
  }
}

/// A checkpoint, being saved or loaded. A class lists its state once, for both directions:
///
///     void persist(Archive& archive) { archive.add("random", random_); }
///
/// Each name is a tensor, and a name that comes again, as in a list, goes on in the same one.
///
/// The names are the file format, so they say what the state is and never which class holds it. A
/// part of an agent is handed the archive at its root, and gives whole names such as
/// "rollout/values". Only a value that occurs in several places, such as a `Random`, gives names
/// within the one that its owner chose.
///
/// Loading has to check whatever could lead out of bounds or
/// into an endless loop; it may fail half-way, since the caller then puts everything back.
class Archive {
 public:
  static constexpr std::int64_t greatest_count = std::int64_t{1} << 60U;

  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;
  virtual ~Archive() = default;

  virtual bool loading() const = 0;
  /// While saving: whether the user wants the replay in it.
  virtual bool keeps_replay() const { return true; }
  /// While loading: passes over a group or a tensor.
  virtual void skip(std::string_view /*name*/) {}
  /// While loading a file: whether it has no such group or tensor. For state that an option adds.
  virtual bool lacks(std::string_view /*name*/) const { return false; }
  /// The opposite, and just as false for anything but a file that is being loaded.
  virtual bool has(std::string_view /*name*/) const { return false; }
  /// Runs `work` once the postponed arrays are in place, which may be at once.
  virtual void when_loaded(const std::function<void()>& work) { work(); }

  /// Refuses the state unless `holds`. `what` is the part of it that would be wrong.
  void require(bool holds, std::string_view what) const {
    if (!holds) refuse("its '", path_, what, "' does not fit this agent and its options");
  }

  template <class Body>
  void group(std::string_view name, const Body& body) {
    const std::size_t parent = path_.size();
    path_.append(name).push_back('/');
    body();
    path_.resize(parent);
  }

  /// A number, a bool, or a class with `persist`. A signed number may not be below 0.
  template <class T>
  void add(std::string_view name, T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      std::uint8_t byte = value ? 1 : 0;
      add(name, byte);
      value = byte != 0;
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
      add(name, value, 0, greatest_count);
    } else if constexpr (std::is_arithmetic_v<T>) {
      array(name, std::span(&value, 1));
    } else {
      group(name, [&] { value.persist(*this); });
    }
  }

  void add(std::string_view name, std::int64_t& value, std::int64_t least, std::int64_t most) {
    array(name, std::span(&value, 1));
    require(value >= least && value <= most, name);
  }

  template <class T>
  void add(std::string_view name, std::optional<T>& value) {
    if (!flag(text(name, ".present"), value.has_value())) {
      value.reset();
      return;
    }
    if (!value) value.emplace();
    add(name, *value);
  }

  /// Saves `value`, or returns the one that was saved.
  bool flag(std::string_view name, bool value) {
    add(name, value);
    return value;
  }

  /// Finite numbers, as many as there are. Give a `shape` only outside a list.
  template <class T>
  void array(std::string_view name, std::span<T> values, const Shape& shape = {}) {
    bits(name, values, shape);
    if constexpr (std::is_floating_point_v<T>) {
      const auto finite = [](T value) {
        const auto rounded = static_cast<float>(value * T{0});
        return all_finite({&rounded, 1});
      };
      if (checks() && !std::all_of(values.begin(), values.end(), finite))
        refuse("its '", path_, name, "' is not finite");
    }
  }

  /// The same, unchecked.
  template <class T>
  void bits(std::string_view name, std::span<T> values, const Shape& shape = {}) {
    move({text(path_, name), number_type<T>(), std::as_writable_bytes(values), shape});
  }

  /// Rows that may have bytes packed into them.
  void words(std::string_view name, std::span<float> values) {
    move({text(path_, name), NumberType::i32, std::as_writable_bytes(values), {}});
  }

  /// An array that its owner copies out, and in, as a whole.
  struct Bulk {
    Shape shape;
    std::function<std::vector<float>()> read;
    std::function<void(std::vector<float>)> write;
  };
  void bulk(std::string_view name, const Bulk& owned) {
    if (postponing_ && postpone(name, owned)) return;
    auto values = loading() ? std::vector<float>(element_count(owned.shape)) : owned.read();
    array(name, std::span(values), owned.shape);
    if (loading()) owned.write(std::move(values));
  }

  /// The same for packed rows that lie side by side. `require_valid` sees each one that is loaded.
  using RowCheck = std::function<void(const float* row)>;
  void bulk(std::string_view name, MatrixView rows, const RowCheck& require_valid) {
    if (postponing_ && postpone(name, rows, require_valid)) return;
    words(name, {rows.data(), static_cast<std::size_t>(rows.rows() * rows.columns())});
    for (Index i = 0; loading() && i < rows.rows(); ++i) require_valid(rows.row(i).data());
  }

  /// With `postponed`, a file may move the bulk arrays of `body` after everything else, one at a
  /// time, and so needs no copy of them all. Their owners have to last, untouched, until then.
  enum class Timing : std::uint8_t { at_once, postponed };
  template <class Body>
  void timed(Timing timing, const Body& body) {
    const bool before = std::exchange(postponing_, timing == Timing::postponed);
    body();
    postponing_ = before;
  }

  /// A vector or a string of any length.
  template <class Numbers>
  void sequence(std::string_view name, Numbers& values) {
    std::int64_t size = std::ssize(values);
    add(text(name, ".size"), size);
    expect(name, size, sizeof(typename Numbers::value_type));
    values.resize(size);
    array(name, std::span(values));
  }

  /// Gives `matrix` that shape, once it is known that the tensor `name` has so many numbers left.
  std::span<float> sized(std::string_view name, Matrix& matrix, Index rows, Index columns) {
    expect(name, rows, columns * Index{sizeof(float)});
    matrix.resize(rows, columns);
    return matrix.flat();
  }

  /// `each` has to add something. Items are made as they are read, so a false size costs nothing.
  template <class T, class Each>
  void list(std::string_view name, std::vector<T>& items, const Each& each) {
    std::int64_t size = std::ssize(items);
    add(text(name, ".size"), size);
    if (loading()) items.clear();
    group(name, [&] {
      for (Index i = 0; i < size; ++i) each(loading() ? items.emplace_back() : items[i]);
    });
  }

 protected:
  struct Item {
    std::string name;
    NumberType type;
    std::span<std::byte> bytes;
    Shape shape;
  };

  Archive() = default;
  const std::string& path() const { return path_; }

 private:
  /// False for a copy that is only kept to be put back.
  virtual bool checks() const = 0;
  virtual void move(const Item& item) = 0;
  /// While loading: refuses unless `count` things of `bytes` each are left in that tensor.
  virtual void expect(std::string_view /*name*/, Index /*count*/, Index /*bytes*/) {}
  /// These return whether they have taken the array on.
  virtual bool postpone(std::string_view /*name*/, const Bulk& /*owned*/) { return false; }
  virtual bool postpone(std::string_view /*name*/, MatrixView /*rows*/,
                        const RowCheck& /*require_valid*/) {
    return false;
  }

  std::string path_;
  bool postponing_ = false;
};

}  // namespace tandem::detail
