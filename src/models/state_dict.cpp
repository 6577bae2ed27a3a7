#include "tandem/models/state_dict.hpp"

#include <algorithm>

namespace tandem {

using detail::Archive;

std::string StateDict::claim(const std::string& path) {
  if (std::ranges::find(paths_, path) != paths_.end())
    detail::refuse("the algorithm declares '", path, "' twice; give each part a name of its own");
  return paths_.emplace_back(path);
}

void StateDict::add(const Parameter<>& parameter) {
  claim("parameters/" + parameter.name());
  entries_.emplace_back([parameter](Archive& archive) {
    archive.group("parameters", [&] { detail::persist(archive, parameter); });
  });
}

void StateDict::add(const std::string& name, std::int64_t& number) {
  entries_.emplace_back([path = claim("algorithm/" + name), &number](Archive& archive) {
    archive.add(path, number, -Archive::greatest_count, Archive::greatest_count);
  });
}

void StateDict::add(const std::string& name, double& number) {
  add_entry("algorithm/" + name, number);
}

void add_if(bool used, StateDict& state, const std::string& name, double& number) {
  state.entries_.emplace_back(
      [used, path = state.claim("algorithm/" + name), &number](Archive& archive) {
        if (!used) {
          archive.skip(path);
        } else if (!archive.lacks(path)) {
          archive.add(path, number);
        }
      });
}

}  // namespace tandem
