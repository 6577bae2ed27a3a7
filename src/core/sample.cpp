#include "tandem/core/sample.hpp"

namespace tandem {

Sample::Sample(Space space) : space_(std::move(space)) {
  if (size() > small_.size()) large_.resize(size());
}

Sample::Sample(Space space, const Values& flat) : Sample(std::move(space)) {
  if (flat.size() != space_.size()) {
    detail::refuse("a sample of ", detail::describe(space_), " has ", size(), " values, not ",
                   flat.size());
  }
  flat.copy_to({data(), size()});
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

int Sample::index(std::string_view name) const {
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
  values.copy_to({data() + offset, static_cast<std::size_t>(found.size())});
  return *this;
}

}  // namespace tandem
