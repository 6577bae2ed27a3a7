#include "tandem/policy/weights_file.hpp"

#include "policy/weight_tensors.hpp"

namespace tandem {

Weights load_weights(const std::filesystem::path& path) {
  detail::ByteSource source(path);
  try {
    detail::TensorFile file(std::move(source), detail::any_format);
    Weights weights;
    for (const auto& [name, entry] : file.tensors()) {
      if (entry.type == detail::NumberType::f32) {
        weights[name] = detail::read_array<float>(file, entry);
      } else if (entry.type == detail::NumberType::f64) {
        weights[name] = detail::read_array<double>(file, entry);
      } else if (entry.type == detail::NumberType::i64 && detail::is_batch_counter(name)) {
        weights[name] = detail::read_array<std::int64_t>(file, entry);
      } else {
        detail::refuse("its '", name, "' holds integers, not weights");
      }
    }
    return weights;
  } catch (const InputError& error) {
    detail::refuse("cannot load the weights ", path, ": ", error.what());
  }
}

void save_weights(const Weights& weights, const std::filesystem::path& path) {
  for (const auto& [name, data] : weights) detail::require_fit(name, data.shape, data);
  detail::replace_file(path,
                       detail::encode_tensor_file({.name = "pt"}, {}, detail::tensors_of(weights)));
}

}  // namespace tandem
