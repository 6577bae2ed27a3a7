#include "command/checkpoint_policy.hpp"

#include <array>
#include <fstream>

#include "agent/checkpoint.hpp"
#include "policy/policy_data.hpp"
#include "policy/policy_spec_json.hpp"

namespace tandem::detail {

bool is_checkpoint(const std::filesystem::path& path) {
  // Reading a pipe would use it up.
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  // Tandem writes the format among the first keys.
  std::array<char, 128> start{};
  std::ifstream(path, std::ios::binary).read(start.data(), start.size());
  return std::string_view(start.data(), start.size()).find(checkpoint_format.name) !=
         std::string_view::npos;
}

Policy load_checkpoint_policy(const std::filesystem::path& path, const NetworkMaker& make,
                              const ModuleFinder& find) {
  constexpr std::string_view failure = "cannot take the policy of the checkpoint ";
  TensorFile file = open_checkpoint(path, failure);
  try {
    if (const std::string names = file.metadata(learners_key); !names.empty())
      refuse("it holds several learners: ", names, ". Give one's NAME.latest.safetensors instead");
    CheckpointReader reader(file);
    PolicySpec spec = read_policy_spec(file.metadata("spec"), find);
    const std::string root = reader.peek<bool>("acting/held") ? "acting/policy" : "policy";
    const OutputNotes notes = read_output_notes(file.metadata(output_notes_key));
    spec.kind = notes.kind;
    spec.cloned = notes.cloned;
    Weights weights;
    for (const std::string& group : {root, root + "/network"}) {
      for (const auto& [name, shape] : reader.shapes_in(group)) {
        ArrayData& data = weights[name] = {shape, std::vector<float>(element_count(shape))};
        reader.array(text(group, "/", name), std::span(data.values));
      }
    }
    std::vector<float> log_deviations = std::move(weights["log_deviations"].values);
    weights.erase("log_deviations");
    if (spec.kind != PolicyKind::stochastic) log_deviations.clear();
    return make_policy(std::move(spec), std::move(weights), make, std::move(log_deviations));
  } catch (const InputError& error) {
    refuse(failure, path, ": ", error.what());
  }
}

}  // namespace tandem::detail
