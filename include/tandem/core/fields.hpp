#pragma once

#include <any>
#include <concepts>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tandem/core/detail/limits.hpp"
#include "tandem/core/detail/text.hpp"

namespace tandem {

namespace detail {
inline constexpr double infinity = std::numeric_limits<double>::infinity();
}

/// The numbers that an option accepts. The default is any finite one.
struct Range {
  double low = -detail::infinity;
  double high = detail::infinity;
  bool includes_low = false;
  bool includes_high = false;

  static constexpr Range above(double low) { return {.low = low}; }
  static constexpr Range at_least(double low) { return {.low = low, .includes_low = true}; }
  static constexpr Range between(double low, double high) { return {low, high, true, true}; }
  /// From 0 up to, but not including, 1.
  static constexpr Range below_one() { return {0, 1, true, false}; }
  /// Above 0, up to and including 1.
  static constexpr Range share() { return {0, 1, false, true}; }
};

namespace detail {
class FieldVisitor;
}

/// The table through which an options struct declares its members, once:
///
///     void fields(Fields& table) { table.add("gamma", gamma, "Discount.", Range::between(0, 1)); }
///
/// Tandem passes one in to check the members, and to read or write them as JSON. A member may be a
/// number, a bool, a string, an enum with a `names_of` overload, a struct with `fields`, or an
/// optional, vector or string-keyed map of those. A struct that names a member in
/// `static constexpr std::string_view shorthand` may be written as that member's value alone.
class Fields {
 public:
  Fields(const Fields&) = delete;
  Fields& operator=(const Fields&) = delete;

  template <class T>
  void add(std::string_view name, T& value, std::string_view help, Range range = {});
  /// Throws an InputError that starts with the path of the option being visited.
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  friend detail::FieldVisitor;
  Fields() = default;
  ~Fields() = default;
};

namespace detail {

/// What every `Fields` is. This class checks ranges; the JSON reader and writer derive from it.
class FieldVisitor : public Fields {
 public:
  virtual ~FieldVisitor() = default;

  /// Visits a whole struct, or any other value, at the current place.
  template <class T>
  void visit(T& value, Range range = {}) {
    if constexpr (std::same_as<T, bool>) {
      boolean(value);
    } else if constexpr (std::same_as<T, std::string>) {
      string(value);
    } else if constexpr (std::integral<T>) {
      auto wide = static_cast<std::int64_t>(value);
      integer(wide);
      require(static_cast<double>(wide), range);
      if (!std::in_range<T>(wide)) refuse(text("is ", wide, ", which does not fit its type"));
      value = static_cast<T>(wide);
    } else if constexpr (std::same_as<T, double>) {
      real(value);
      require(value, range);
    } else if constexpr (std::same_as<T, float>) {
      visit_float(value, range);
    } else if constexpr (std::is_enum_v<T>) {
      const auto names = names_of(value);
      value = static_cast<T>(choose(static_cast<std::size_t>(value), names));
    } else if constexpr (requires {
                           T::word;
                           value.number.reset();
                         }) {
      if (is_word(T::word, !value.number)) {
        value.number.reset();
      } else {
        visit(value.number.emplace(value.number.value_or(0)), range);
      }
    } else {
      if constexpr (requires { T::shorthand; }) {
        begin_object(T::shorthand);
      } else {
        begin_object({});
      }
      if constexpr (requires { value.fields(*this, range); }) {
        value.fields(*this, range);
      } else {
        value.fields(*this);
      }
      end_object();
    }
  }

  template <class T>
  void visit(std::optional<T>& value, Range range = {}) {
    if (!present(value.has_value())) {
      value.reset();
      return;
    }
    if (!value) value = T();
    visit(*value, range);
  }

  template <class T>
  void visit(std::vector<T>& values, Range range = {}) {
    const std::size_t size = list(values.size());
    if (!std::same_as<T, double> && size > limits::entries)
      refuse(text("has ", size, " entries, which is over the limit of ", limits::entries));
    values.resize(size);
    const std::size_t parent = path_.size();
    for (std::size_t i = 0; i < values.size(); ++i) {
      path_ += text("[", i, "]");
      open_element(i);
      visit(values[i], range);
      close();
      path_.resize(parent);
    }
  }

  template <class T>
  void visit(std::map<std::string, T>& values, Range range = {}) {
    begin_object({});
    for (const std::string& key : given_keys()) values.try_emplace(key);
    for (auto& [key, value] : values) add(key, value, {}, range);
    end_object();
  }

  /// Says whether an option has a value that version 1's policy files cannot hold. Returns whether
  /// to visit a member that they lack.
  virtual bool since_version_2(bool /*used*/) { return true; }
  /// Whether values flow into the struct.
  virtual bool reading() const { return false; }
  /// While reading: the length of the run in steps, where there is one.
  virtual std::optional<std::int64_t> run_steps() const { return std::nullopt; }
  /// While reading: the registered part of that kind and name.
  virtual std::any part(std::string_view kind, std::string_view name) const;

 protected:
  struct Member {
    std::string_view name;
    std::string_view help;
    Range range;
  };

  const std::string& path() const { return path_; }

  /// Where an option was written, for the end of a message.
  virtual std::string place(const std::string& /*option*/) const { return {}; }
  virtual bool open_member(const Member& /*member*/) { return true; }
  virtual void open_element(std::size_t /*index*/) {}
  virtual void close() {}
  virtual void begin_object(std::string_view /*shorthand*/) {}
  virtual void end_object() {}
  virtual std::vector<std::string> given_keys() { return {}; }
  virtual bool present(bool has_value) { return has_value; }
  /// Whether a value that is a number or `word` is the word.
  virtual bool is_word(std::string_view /*word*/, bool current) { return current; }
  virtual std::size_t list(std::size_t size) { return size; }
  virtual void boolean(bool& /*value*/) {}
  virtual void string(std::string& /*value*/) {}
  virtual void integer(std::int64_t& /*value*/) {}
  virtual void real(double& /*value*/) {}

 private:
  friend Fields;

  template <class T>
  void visit_member(const Member& member, T& value) {
    const std::size_t parent = path_.size();
    path_ += text(parent == 0 ? "" : ".", member.name);
    if (open_member(member)) {
      visit(value, member.range);
      close();
    }
    path_.resize(parent);
  }

  void require(double value, Range range) const;
  void visit_float(float& value, Range range);
  std::size_t choose(std::size_t current, std::span<const std::string_view> names);

  std::string path_;
};

inline FieldVisitor& visitor_of(Fields& table) { return static_cast<FieldVisitor&>(table); }
inline bool is_reading(Fields& table) { return visitor_of(table).reading(); }

/// Such as "at least 0 and below 1". Empty for any finite number.
std::string describe(Range range);

/// Returns `options` once every member is within its range.
template <class Options>
Options validated(Options options) {
  FieldVisitor().visit(options);
  return options;
}

template <class Enum>
std::string_view name_of(Enum value) {
  return names_of(value).at(static_cast<std::size_t>(value));
}

}  // namespace detail

template <class T>
void Fields::add(std::string_view name, T& value, std::string_view help, Range range) {
  detail::visitor_of(*this).visit_member({name, help, range}, value);
}

}  // namespace tandem
