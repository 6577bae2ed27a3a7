#include "config/automatic.hpp"

#include <algorithm>

#include "config/own_keys.hpp"

namespace tandem::detail {

const Json* ConfigDraft::find(std::string_view path) const {
  const Json* place = &document_;
  for (std::size_t begin = 0; begin <= path.size();) {
    const std::size_t end = std::min(path.find('.', begin), path.size());
    if (!place->is_object()) return nullptr;
    const auto found = find_member(*place, path.substr(begin, end - begin));
    if (found == place->cend()) return nullptr;
    place = &*found;
    begin = end + 1;
  }
  return place;
}

std::optional<std::int64_t> ConfigDraft::count(const char* key) const {
  std::optional<std::int64_t> value;
  JsonReader(document_).add(key, value, {}, Range::between(1, 1e18));
  return value;
}

std::string ConfigDraft::algorithm() const {
  std::string name;
  JsonReader(document_).add("algorithm", name, {});
  return spelling(name, keys_of(entries_.algorithms));
}

bool ConfigDraft::is_option(const std::string& algorithm, std::string_view key) const {
  const AlgorithmEntry& entry = find_named(entries_.algorithms, "algorithm", algorithm);
  JsonWriter writer;
  TrainOptions{.steps = 1}.fields(writer);
  visit_defaults(entry, writer);
  return find_member(writer.document(), key) != writer.document().cend();
}

std::string ConfigDraft::first_that_fits(const std::vector<std::string>& algorithms) const {
  const auto fits = [&](const std::string& algorithm) {
    for (const auto& item : document_.items()) {
      const auto has_it = [&](const std::string& one) { return is_option(one, item.key()); };
      if (!has_it(algorithm) && std::ranges::any_of(algorithms, has_it)) return false;
    }
    return true;
  };
  const auto found = std::ranges::find_if(algorithms, fits);
  return found != algorithms.end() ? *found : algorithms.front();
}

void ConfigDraft::fill(const std::string& path, const Json& value, std::string_view reason) {
  const std::size_t dot = path.find('.');
  const std::string key = path.substr(0, dot);
  if (has(path) || (key != "algorithm" && !is_option(algorithm(), key))) return;
  const auto found = find_member(document_, key);
  if (found != document_.cend() && !found->is_object()) return;
  Json& outer = document_[found != document_.cend() ? found.key() : key];
  (dot == std::string::npos ? outer : outer[path.substr(dot + 1)]) = value;
  choices_.push_back(text(path, " = ", dump_json(value), ": ", reason));
}

}  // namespace tandem::detail
