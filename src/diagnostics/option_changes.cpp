#include "diagnostics/option_changes.hpp"

#include <algorithm>

#include "io/json.hpp"

namespace tandem::detail {
namespace {

void list_changes(const Json& saved, const Json& current, const std::string& path,
                  std::vector<std::string>& changed) {
  if (!current.is_object() || (!saved.is_object() && !current.contains("initial_deviation"))) {
    if (saved != current) changed.push_back(path);
    return;
  }
  for (const auto& item : current.items()) {
    const Json before = saved.is_object() ? saved.value(item.key(), Json()) : Json();
    list_changes(before, item.value(), text(path, path.empty() ? "" : ".", item.key()), changed);
  }
}

}  // namespace

std::string options_as_json(const std::function<void(Fields&)>& list) {
  JsonWriter writer;
  if (list) list(writer);
  return writer.document().is_object() ? dump_json(writer.document()) : "{}";
}

OptionChanges::OptionChanges(const std::string& saved, const std::string& current) {
  if (saved.empty()) return;
  const Json now = parse_json(current, "the options");
  list_changes(parse_json(saved, "its options"), now, "", changed_);
  learns_alpha_ = now.value("learn_alpha", Json()) == true;
}

std::string OptionChanges::describe() const {
  return changed_.empty() ? "" : text(" (options that differ from the saved ones: ", changed_, ")");
}

void OptionChanges::warn_of_idle_ones(AgentLog& log) const {
  for (const std::string& path : changed_) {
    const std::string_view key = std::string_view(path).substr(path.rfind('.') + 1);
    const bool alpha = path == "alpha" && learns_alpha_;
    if (!alpha && key != "initial_deviation" && key != "initializer" && key != "output_scale")
      continue;
    log.write(LogLevel::warning, path,
              " only says where learning starts, so changing it has no effect on a checkpoint",
              alpha ? "; turn learn_alpha off to hold the temperature there" : "");
  }
}

}  // namespace tandem::detail
