#include "tandem/models/weights_file.hpp"

#include "core/tensor_file.hpp"

namespace tandem {

Weights load_weights(const std::filesystem::path& path) {
  detail::ByteSource source(path);
  try {
    detail::TensorFile file(std::move(source), detail::any_format);
    Weights weights;
    for (const auto& [name, entry] : file.tensors()) {
      if (name.ends_with("num_batches_tracked")) continue;
      ArrayData& data =
          weights[name] = {entry.shape, std::vector<float>(entry.size / width_of(entry.type))};
      if (entry.type == detail::NumberType::f32) {
        file.read(entry, std::as_writable_bytes(std::span(data.values)));
        continue;
      }
      if (entry.type != detail::NumberType::f64)
        detail::refuse("its '", name, "' holds integers, not weights");
      std::vector<double> wide(data.values.size());
      file.read(entry, std::as_writable_bytes(std::span(wide)));
      std::ranges::transform(wide, data.values.begin(),
                             [](double value) { return static_cast<float>(value); });
    }
    return weights;
  } catch (const InputError& error) {
    detail::refuse("cannot load the weights ", path.string(), ": ", error.what());
  }
}

void save_weights(const Weights& weights, const std::filesystem::path& path) {
  std::vector<detail::TensorView> tensors;
  for (const auto& [name, data] : weights) {
    detail::require_fit(name, data.shape, data);
    tensors.push_back(
        {name, detail::NumberType::f32, data.shape, std::as_bytes(std::span(data.values))});
  }
  detail::replace_file(path, detail::encode_tensor_file({.name = "pt"}, {}, std::move(tensors)));
}

}  // namespace tandem
