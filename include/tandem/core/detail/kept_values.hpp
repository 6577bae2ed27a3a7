#pragma once

#include <array>
#include <concepts>
#include <vector>

#include "tandem/core/space.hpp"
#include "tandem/core/values.hpp"

namespace tandem::detail {

/// `Values` as a member of a struct that users may give a name. It refers to a named source or a
/// view, but takes its own copy of a temporary, which would be gone by the next statement.
class KeptValues {
 public:
  KeptValues() {}  // NOLINT(modernize-use-equals-default): that would zero the buffer.
  KeptValues(std::initializer_list<AnyNumber> list) { keep(list); }

  template <class Source>
    requires(!std::same_as<std::remove_cvref_t<Source>, KeptValues> &&
             std::convertible_to<const Source&, Values>)
  KeptValues(Source&& source) {
    using Plain = std::remove_cvref_t<Source>;
    if constexpr (std::is_lvalue_reference_v<Source> || Number<Plain> ||
                  (std::ranges::borrowed_range<Plain> && std::ranges::contiguous_range<Plain> &&
                   NumberRange<Plain>)) {
      view_ = source;
    } else {
      keep(source);
    }
  }

  KeptValues(const KeptValues& other) { *this = other; }
  KeptValues& operator=(const KeptValues& other) {
    if (this == &other) return *this;
    if (other.owns_) {
      keep(other.view_);
    } else {
      view_ = other.view_;
      owns_ = false;
    }
    return *this;
  }

  operator const Values&() const { return view_; }

 private:
  void keep(const Values& source) {
    const auto size = static_cast<std::size_t>(source.size());
    if (size > small_.size()) large_.resize(size);
    const std::span own(size > small_.size() ? large_.data() : small_.data(), size);
    source.copy_to(own);
    view_ = own;
    view_.extents_ = source.extents_;
    if (source.extents_.space != nullptr) view_.extents_.space = &(space_ = *source.extents_.space);
    owns_ = true;
  }

  Values view_;
  bool owns_ = false;
  Space space_;
  std::vector<float> large_;
  std::array<float, 128> small_;
};

}  // namespace tandem::detail
