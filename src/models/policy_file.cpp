#include <algorithm>

#include "core/json.hpp"
#include "core/system.hpp"
#include "models/policy_data.hpp"
#include "models/tensor_file.hpp"

namespace tandem {
namespace detail {
namespace {

constexpr FileFormat policy_format{.name = "tandem.policy", .version = 1};

class SpecReader final : public JsonReader {
 public:
  SpecReader(const Json& document, const ModuleFinder& find) : JsonReader(document), find_(find) {}

  std::any part(std::string_view /*kind*/, std::string_view name) const override {
    return find_ ? find_(std::string(name)) : CustomModule{std::string(name)};
  }

 private:
  const ModuleFinder& find_;
};

}  // namespace

ModuleFinder module_finder(std::vector<CustomModule> modules) {
  return [modules = std::move(modules)](const std::string& name) {
    const auto found = std::ranges::find(modules, name, &CustomModule::name);
    return found != modules.end() ? *found : CustomModule{name};
  };
}

Policy load_policy(const std::filesystem::path& path, const NetworkMaker& make,
                   const ModuleFinder& find) {
  constexpr std::uintmax_t longest = std::uintmax_t{1} << 32U;
  const std::string bytes = read_file(path, longest);
  try {
    TensorFile file = decode_tensor_file(bytes, policy_format);
    PolicySpec spec;
    const Json document = parse_json(file.metadata["spec"], "its spec");
    SpecReader(document, find).visit(spec);
    Policy policy = make_policy(std::move(spec), std::move(file.tensors), make);
    policy.set_environment(file.metadata["environment"]);
    return policy;
  } catch (const InputError& error) {
    refuse("cannot load the policy ", path.string(), ": ", error.what());
  }
}

}  // namespace detail

void Policy::save(const std::filesystem::path& path) const {
  detail::PolicySpec described = data_->spec;
  detail::JsonWriter writer;
  writer.visit(described);
  const detail::TensorFile file{
      .metadata = {{"spec", detail::dump_json(writer.document())}, {"environment", environment_}},
      .tensors = data_->weights};
  detail::replace_file(path, detail::encode_tensor_file(file, detail::policy_format));
}

}  // namespace tandem
