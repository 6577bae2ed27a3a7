#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tandem/core/fields.hpp"
#include "tandem/core/matrix.hpp"

namespace tandem {

/// What the elements of a field are.
enum class Kind : std::uint8_t { real, integer, boolean, byte };
constexpr std::array<std::string_view, 4> names_of(Kind /*kind*/) {
  return {"real", "integer", "boolean", "byte"};
}

/// Where an image has its channels: [channels, height, width] or [height, width, channels].
enum class Channels : std::uint8_t { first, last };
constexpr std::array<std::string_view, 2> names_of(Channels /*channels*/) {
  return {"first", "last"};
}

/// One array of an observation or an action.
struct Field {
  /// Empty for the only field of a plain space.
  std::string name{};
  Kind kind = Kind::real;
  Shape shape{};
  /// Inclusive bounds: one for all elements, or one for each.
  std::vector<double> lows{};
  std::vector<double> highs{};

  Index size() const { return element_count(shape); }
  float low(Index element) const { return static_cast<float>(lows[lows.size() > 1 ? element : 0]); }
  float high(Index element) const {
    return static_cast<float>(highs[highs.size() > 1 ? element : 0]);
  }
  /// How many values an element of a field that is not real can take.
  Index choices(Index element) const {
    return static_cast<Index>(high(element) - low(element)) + 1;
  }
  bool bounded() const;

  void fields(Fields& table);
  bool operator==(const Field&) const = default;
};

/// What an observation or an action consists of. Its flat form is the fields' elements one after
/// another, each field in row-major order. Immutable and cheap to copy.
class Space {
 public:
  Space() = default;
  explicit Space(std::vector<Field> fields);

  const std::vector<Field>& fields() const { return fields_ ? *fields_ : no_fields(); }
  /// The length of the flat form.
  Index size() const { return size_; }
  /// A field, and where it starts in the flat form.
  std::pair<const Field&, Index> find(std::string_view name) const;
  bool named() const { return size_ > 0 && !fields().front().name.empty(); }

  /// Declares that each field with three axes is an image in that layout, and each with four a
  /// stack of such images. Agents, policies and exports then take them so. A `Dict` inherits this.
  Space with_channels(Channels channels) const;
  /// Unset unless it has been declared.
  std::optional<Channels> channels() const { return channels_; }

  bool operator==(const Space& other) const {
    return fields() == other.fields() && channels_ == other.channels_;
  }

 private:
  static const std::vector<Field>& no_fields();

  std::shared_ptr<const std::vector<Field>> fields_;
  Index size_ = 0;
  std::optional<Channels> channels_;
};

namespace detail {
/// Some or all of a space's fields, in any order, with its channels.
Space with_fields(const Space& space, std::vector<Field> fields);
}  // namespace detail

/// Real numbers, with bounds for all elements or for each.
struct Box : Space {
  explicit Box(Shape shape, double low = -detail::infinity, double high = detail::infinity);
  Box(Shape shape, std::vector<double> low, std::vector<double> high);
};

/// One of the `count` integers from `start` on.
struct Discrete : Space {
  explicit Discrete(Index count, Index start = 0);
};

/// Several integers; the i-th is one of 0 to `counts[i]` - 1.
struct MultiDiscrete : Space {
  explicit MultiDiscrete(const std::vector<Index>& counts);
};

/// Bools, as 0 and 1. The default is a single one.
struct MultiBinary : Space {
  explicit MultiBinary(Shape shape = {});
};

/// Bytes, shaped [channels, height, width] or [height, width]. For observations only.
struct Image : Space {
  explicit Image(Shape shape);
};

/// Named fields, in the order given. A nested Dict's names are joined with '/'.
struct Dict : Space {
  explicit Dict(const std::vector<std::pair<std::string, Space>>& entries);
  Dict(std::initializer_list<std::pair<std::string, Space>> entries) : Dict(std::vector(entries)) {}
};

/// What an agent needs to know of an environment.
struct EnvironmentSpec {
  Space observation{};
  Space action{};
  /// Whether every observation comes with a mask of legal actions: a bool for each choice of each
  /// integer element of the action, in order.
  bool masked = false;

  /// 0 unless `masked`.
  Index mask_size() const;
  void fields(Fields& table);
  bool operator==(const EnvironmentSpec&) const = default;
};

namespace detail {

/// Whether the space's declared channels apply to this field.
bool has_channels(const Space& space, const Field& field);
/// The field as it is stored and as a network takes it: a declared image is [channels, height,
/// width], with a stack's frames as further channels.
Field stored_field(const Space& space, Field field);

/// Such as "real [3]" or "{gear: integer 0..3, speed: real [1]}".
std::string describe(const Space& space);
/// Such as "observation[2]" or "observation 'speed'[0]".
std::string describe_element(std::string_view role, const Field& field, Index element);
/// Refuses a spec that no agent could serve.
EnvironmentSpec checked(const EnvironmentSpec& spec);
/// With the named fields in the order of `model`'s. Those that `model` lacks come last.
EnvironmentSpec ordered_like(const EnvironmentSpec& spec, const EnvironmentSpec& model);
/// Refuses an environment whose spec is not the one that `user` was made for.
void require_same(const EnvironmentSpec& expected, const EnvironmentSpec& environment,
                  std::string_view user);

}  // namespace detail
}  // namespace tandem
