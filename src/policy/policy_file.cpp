#include <algorithm>

#include "core/attempt.hpp"
#include "io/run_file_names.hpp"
#include "policy/policy_data.hpp"
#include "policy/policy_spec_json.hpp"
#include "policy/weight_tensors.hpp"

namespace tandem {
namespace detail {
namespace {

constexpr FileFormat policy_format{.name = "tandem.policy", .version = 2};

Weights read_tensors(TensorFile& file) {
  Weights weights;
  for (const auto& [name, entry] : file.tensors()) {
    if (entry.type != NumberType::f32) refuse("its '", name, "' is not float32");
    weights[name] = read_array<float>(file, entry);
  }
  return weights;
}

Policy decode(ByteSource source, std::string_view name, const NetworkMaker& make,
              const ModuleFinder& find) {
  try {
    TensorFile file(std::move(source), policy_format);
    PolicySpec spec = read_policy_spec(file.metadata("spec"), find);
    OutputNotes notes = read_output_notes(file.metadata(output_notes_key));
    spec.kind = notes.kind;
    spec.cloned = notes.cloned;
    Policy policy =
        make_policy(std::move(spec), read_tensors(file), make, std::move(notes.log_deviations));
    policy.set_environment(file.metadata("environment"));
    return policy;
  } catch (const InputError& error) {
    refuse("cannot load the policy ", name, ": ", error.what());
  }
}

/// In the earliest version that can hold it, so that a game with an older Tandem loads what it can.
void encode(const Policy& policy, const ByteSink& sink) {
  const PolicyData& data = data_of(policy);
  const WrittenSpec spec = write_policy_spec(data.spec);
  // A convolution in one dimension needs no new option, and only a module could have one before.
  const bool has_lines = data.program && std::ranges::any_of(data.weights, [](const auto& entry) {
                           return entry.second.shape.size() == 3;
                         });
  const bool is_new = has_lines || Plan(data.spec.network_spec()).needs_version_2;
  Metadata metadata{{"spec", spec.json}, {"environment", policy.environment()}};
  if (data.spec.kind != PolicyKind::plain || data.spec.cloned)
    metadata[output_notes_key] =
        write_output_notes({data.spec.kind, data.spec.cloned, data.log_deviations});
  write_tensor_file({policy_format.name, is_new ? 2 : spec.version}, metadata,
                    tensors_of(policy.weights()), sink);
}

}  // namespace

ModuleFinder module_finder(std::vector<CustomModule> modules) {
  return [modules = std::move(modules)](const std::string& name) {
    const auto found = std::ranges::find(modules, name, &CustomModule::name);
    return found != modules.end() ? *found : CustomModule{name};
  };
}

Policy load_policy(const std::filesystem::path& path, const NetworkMaker& make,
                   const ModuleFinder& find) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored))
    refuse("cannot read ", path, ": it is a folder, and a run's policy is ", path / policy_file);
  return decode(ByteSource(path), text(path), make, find);
}

Policy decode_policy(std::span<const std::byte> bytes, const NetworkMaker& make,
                     const ModuleFinder& find) {
  return decode(ByteSource(bytes), "from memory", make, find);
}

}  // namespace detail

Result<Policy> Policy::try_load(const std::filesystem::path& path) noexcept {
  return detail::attempt([&] { return load(path); });
}

Result<Policy> Policy::try_from_bytes(std::span<const std::byte> file) noexcept {
  return detail::attempt([&] { return from_bytes(file); });
}

void Policy::save(const std::filesystem::path& path) const {
  detail::replace_file(path, [&](const detail::ByteSink& sink) { detail::encode(*this, sink); });
}

std::vector<std::byte> Policy::to_bytes() const {
  std::vector<std::byte> file;
  detail::encode(*this, [&](std::span<const std::byte> bytes) {
    file.insert(file.end(), bytes.begin(), bytes.end());
  });
  return file;
}

}  // namespace tandem
