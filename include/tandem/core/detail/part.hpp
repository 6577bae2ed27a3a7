#pragma once

#include <any>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tandem/core/fields.hpp"

namespace tandem::detail {

/// A value of any type behind `Interface`, such as an optimizer or a loss, with the name and the
/// fields that configs know it by. `Adapter<T>` derives from `Interface` and holds a `T value`.
template <class Owner, class Interface, template <class> class Adapter>
class Part {
 public:
  static constexpr std::string_view shorthand = "type";

  const std::string& name() const { return name_; }

  /// The held value if it has exactly that type, else null.
  template <class T>
  const T* get_if() const {
    const auto* holder = dynamic_cast<const Adapter<T>*>(held_.get());
    return holder != nullptr ? &holder->value : nullptr;
  }

  void fields(Fields& table) {
    // A part that is named starts from its own defaults, as it would in C++.
    std::optional<std::string> name;
    if (!is_reading(table)) name = name_;
    table.add("type", name, "Its registered name.");
    if (is_reading(table) && name)
      *this = std::any_cast<Owner>(visitor_of(table).part(Owner::kind, *name));
    held_ = visit_(*held_, table);
  }

  Owner named(std::string name) const {
    Owner copy = static_cast<const Owner&>(*this);
    copy.name_ = std::move(name);
    return copy;
  }

 private:
  friend Owner;

  template <class T>
  Part(std::in_place_t /*tag*/, T value)
      : held_(std::make_shared<Adapter<T>>(std::move(value))), visit_(&visit_copy<T>) {
    if constexpr (requires { T::name; }) name_ = T::name;
  }

  const Interface& held() const { return *held_; }

  // Copies of a part share what it holds, so a visitor gets a copy of its own to write to.
  template <class T>
  static std::shared_ptr<const Interface> visit_copy(const Interface& held, Fields& table) {
    T value = static_cast<const Adapter<T>&>(held).value;
    if constexpr (requires { value.fields(table); }) value.fields(table);
    return std::make_shared<Adapter<T>>(std::move(value));
  }

  std::shared_ptr<const Interface> held_;
  std::shared_ptr<const Interface> (*visit_)(const Interface&, Fields&);
  std::string name_ = "custom";
};

}  // namespace tandem::detail
