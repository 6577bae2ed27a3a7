#include "policy/policy_spec_json.hpp"

#include "io/json.hpp"

namespace tandem::detail {
namespace {

class SpecReader final : public JsonReader {
 public:
  SpecReader(const Json& document, const ModuleFinder& find) : JsonReader(document), find_(find) {}

  std::any part(std::string_view /*kind*/, std::string_view name) const override {
    return find_ ? find_(std::string(name)) : CustomModule{std::string(name)};
  }

 private:
  const ModuleFinder& find_;
};

/// Leaves out the unused options that version 1 does not know, and would refuse.
class SpecWriter final : public JsonWriter {
 public:
  bool since_version_2(bool used) override {
    if (used) version = 2;
    return used;
  }

  int version = 1;
};

Json as_json(PolicySpec spec) {
  JsonWriter writer;
  writer.visit(spec);
  return writer.document();
}

void require_same_members(const Json& agent, const Json& saved, const std::string& prefix) {
  for (const auto& item : agent.items()) {
    // These only say where the weights started.
    if (item.key() == "initializer" || item.key() == "output_scale") continue;
    const Json other = saved.value(item.key(), Json());
    if (item.value().is_object() && other.is_object() && other.size() == item.value().size()) {
      require_same_members(item.value(), other, text(prefix, item.key(), "."));
    } else if (other != item.value()) {
      refuse("its ", prefix, item.key() == "decodings" ? "kind of action" : item.key(), " is ",
             dump_json(other), ", but the agent's is ", dump_json(item.value()),
             prefix.empty() ? "; it may be from another algorithm, or other options" : "");
    }
  }
}

}  // namespace

WrittenSpec write_policy_spec(PolicySpec spec) {
  SpecWriter writer;
  writer.visit(spec);
  return {dump_json(writer.document()), writer.version};
}

PolicySpec read_policy_spec(std::string_view json, const ModuleFinder& find) {
  PolicySpec spec;
  const Json document = parse_json(json, "its spec");
  SpecReader(document, find).visit(spec);
  return spec;
}

void OutputNotes::fields(Fields& table) {
  table.add("kind", kind, "What the outputs say besides the deterministic action.");
  if (is_reading(table) || cloned)
    table.add("cloned", cloned, "Whether it was learned by imitation.");
  std::vector<double> wide(log_deviations.begin(), log_deviations.end());
  if (is_reading(table) || !wide.empty())
    table.add("log_deviations", wide, "Of the Gaussian elements.", Range::between(-1e30, 1e30));
  log_deviations.assign(wide.begin(), wide.end());
}

std::string write_output_notes(OutputNotes notes) {
  JsonWriter writer;
  writer.visit(notes);
  return dump_json(writer.document());
}

OutputNotes read_output_notes(std::string_view json) {
  OutputNotes notes;
  if (json.empty()) return notes;
  const Json document = Json::object({{output_notes_key, parse_json(json, "its outputs")}});
  JsonReader(document).add(output_notes_key, notes, {});
  return notes;
}

void require_same_policy(const PolicySpec& agent, const PolicySpec& saved) {
  require_same(saved.environment, agent.environment, "it");
  require_same_members(as_json(agent), as_json(saved), "");
}

}  // namespace tandem::detail
