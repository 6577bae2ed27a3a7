#include "tandem/env/detail/wrapper.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace tandem::detail {

std::vector<Index> real_elements(const Space& space, const std::vector<std::string>& fields) {
  for (const std::string& name : fields) {
    if (space.find(name).first.kind != Kind::real)
      refuse("ObservationNoise applies to real fields, and '", name, "' is not one");
  }
  std::vector<Index> elements;
  for (const Field& field : space.fields()) {
    if (field.kind != Kind::real ||
        (!fields.empty() && std::ranges::count(fields, field.name) == 0))
      continue;
    const Index first = space.find(field.name).second;
    for (Index i = 0; i < field.size(); ++i) elements.push_back(first + i);
  }
  if (elements.empty())
    refuse("ObservationNoise applies to real fields, and the observation is ", describe(space));
  return elements;
}

void copy_observation(const Values& from, Sample& to) {
  if (const Space* order = other_order("the observation", to.space(), extents_of(from))) {
    copy_by_name(*order, from, to.space(), to);
  } else {
    from.copy_to(to);
  }
}

bool is_legal(const Action& action, const Values& mask) {
  const float* value = action.data();
  Index first = 0;
  for (const Field& field : action.space().fields()) {
    for (Index i = 0; i < field.size(); ++i, ++value) {
      if (field.kind != Kind::integer) continue;
      const Index place = first + static_cast<Index>(*value - field.low(i));
      first += field.choices(i);
      if (place < 0 || place >= mask.size()) return false;
      float legal = 0;
      mask.copy_to({&legal, 1}, place);
      if (legal == 0) return false;
    }
  }
  return true;
}

void append_state(std::vector<std::byte>& state, std::span<const std::byte> own) {
  const auto size = std::bit_cast<std::array<std::byte, 8>>(std::uint64_t{own.size()});
  state.insert(state.end(), own.begin(), own.end());
  state.insert(state.end(), size.begin(), size.end());
}

std::span<const std::byte> split_state(std::span<const std::byte>& state, std::size_t unit) {
  std::uint64_t size = 0;
  if (state.size() >= sizeof(size))
    std::memcpy(&size, state.last(sizeof(size)).data(), sizeof(size));
  if (state.size() < sizeof(size) || size > state.size() - sizeof(size) || size % unit != 0)
    refuse("the saved state is not one of this environment");
  const std::size_t inner = state.size() - sizeof(size) - size;
  return std::exchange(state, state.first(inner)).subspan(inner, size);
}

}  // namespace tandem::detail
