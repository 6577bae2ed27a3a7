#include <algorithm>

#include "core/attempt.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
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

Policy decode(std::string_view bytes, std::string_view source, const NetworkMaker& make,
              const ModuleFinder& find) {
  try {
    TensorFile file = decode_tensor_file(bytes, policy_format);
    PolicySpec spec;
    const Json document = parse_json(file.metadata["spec"], "its spec");
    SpecReader(document, find).visit(spec);
    Policy policy = make_policy(std::move(spec), std::move(file.tensors), make);
    policy.set_environment(file.metadata["environment"]);
    return policy;
  } catch (const InputError& error) {
    refuse("cannot load the policy ", source, ": ", error.what());
  }
}

std::string encode(const Policy& policy) {
  PolicySpec described = data_of(policy).spec;
  JsonWriter writer;
  writer.visit(described);
  return encode_tensor_file(
      {.metadata = {{"spec", dump_json(writer.document())}, {"environment", policy.environment()}},
       .tensors = policy.weights()},
      policy_format);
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
  constexpr std::uintmax_t longest = std::uintmax_t{1} << 32U;
  return decode(read_file(path, longest), path.string(), make, find);
}

Policy decode_policy(std::span<const std::byte> bytes, const NetworkMaker& make,
                     const ModuleFinder& find) {
  return decode({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, "from memory", make,
                find);
}

}  // namespace detail

Result<Policy> Policy::try_load(const std::filesystem::path& path) noexcept {
  return detail::attempt([&] { return load(path); });
}

Result<Policy> Policy::try_from_bytes(std::span<const std::byte> file) noexcept {
  return detail::attempt([&] { return from_bytes(file); });
}

void Policy::save(const std::filesystem::path& path) const {
  detail::replace_file(path, detail::encode(*this));
}

std::vector<std::byte> Policy::to_bytes() const {
  const std::string file = detail::encode(*this);
  const auto bytes = std::as_bytes(std::span(file));
  return {bytes.begin(), bytes.end()};
}

}  // namespace tandem
