#include "tandem/core/sample.hpp"

#include <algorithm>

namespace tandem {
namespace {

bool same_place(const Field& one, const Field& other) {
  return one.name == other.name && one.size() == other.size();
}

bool lie_alike(const Space& one, const Space& other) {
  return !one.named() || !other.named() || &one.fields() == &other.fields() ||
         std::ranges::equal(one.fields(), other.fields(), same_place);
}

bool same_fields(const Space& one, const Space& other) {
  return std::ranges::is_permutation(one.fields(), other.fields(), same_place);
}

}  // namespace

void detail::Extents::add_space(const Space& next) {
  if (space != nullptr && !lie_alike(*space, next)) rows = Rows::named_differently;
  if (space != nullptr && space->named() != next.named()) rows = std::max(rows, Rows::some_unnamed);
  if (space == nullptr || !space->named()) space = &next;
}

bool detail::only_order_differs(const Space& space, const Extents& given) {
  return given.rows == Extents::Rows::alike && given.size == space.size() &&
         !lie_alike(space, *given.space) && same_fields(space, *given.space);
}

void detail::copy_by_name(const Space& order, const Values& values, const Space& space,
                          std::span<float> out, Index first) {
  for (const Field& field : space.fields()) {
    values.copy_to(out.first(field.size()), first + order.find(field.name).second);
    out = out.subspan(field.size());
  }
}

void detail::inspect_extents(std::string_view what, const Space& space, const Extents& given) {
  if (space.named() && given.rows == Extents::Rows::named_differently)
    refuse(what, " needs the same fields in the same order as the other Samples beside it; make ",
           "them all from one space");
  if (given.space != nullptr && !lie_alike(space, *given.space))
    refuse(what, " is a Sample of ", describe(*given.space), ", but its space is ", describe(space),
           same_fields(space, *given.space) ? ", which differs only in the order" : "",
           "; make it from the spec's own space");
  if (given.size != space.size())
    refuse(what, " has ", given.size, " values, but its space ", describe(space), " has ",
           space.size());
  if (given.flat() || space.fields().size() != 1) return;
  const Extents wanted = Extents::of(space.fields().front().shape);
  if (wanted.flat() || wanted.last == given.last) return;
  refuse(what, " has rows of ",
         given.last == Extents::ragged ? "differing lengths" : text(given.last, " values"),
         ", but those of its space ", describe(space), " have ", wanted.last,
         "; is it transposed?");
}

Sample::Sample(Space space, const Values& flat) : Sample(std::move(space)) {
  if (const Space* order = detail::other_order("the sample", space_, extents_of(flat))) {
    detail::copy_by_name(*order, flat, space_, {data(), size()});
  } else {
    flat.copy_to({data(), size()});
  }
}

float Sample::operator[](Index element) const {
  if (element < 0 || element >= space_.size()) {
    detail::refuse("a sample of ", detail::describe(space_), " has no element ", element);
  }
  return data()[element];
}

std::span<const float> Sample::field(std::string_view name) const {
  const auto [found, offset] = space_.find(name);
  return {data() + offset, static_cast<std::size_t>(found.size())};
}

int Sample::find_index(std::string_view name) const {
  if (name.empty() && space_.named())
    detail::refuse("index() needs the name of a field of ", detail::describe(space_));
  const auto [found, offset] = space_.find(name);
  if (found.kind == Kind::real || found.size() != 1) {
    detail::refuse("index() reads a single integer or bool, not ", detail::describe(Space({found})),
                   "; use [] or field()");
  }
  return static_cast<int>(data()[offset]);
}

Sample& Sample::set(std::string_view name, const Values& values) {
  const auto [found, offset] = space_.find(name);
  if (values.size() != found.size()) {
    detail::refuse("the field '", name, "' has ", found.size(), " values, not ", values.size());
  }
  if (!extents_of(values).flat())
    detail::require_extents("the value", Space({found}), extents_of(values));
  values.copy_to({data() + offset, static_cast<std::size_t>(found.size())});
  return *this;
}

}  // namespace tandem
