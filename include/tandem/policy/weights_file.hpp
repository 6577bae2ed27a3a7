#pragma once

// Weights alone, as the safetensors files that PyTorch's users keep a state_dict in.

#include <filesystem>

#include "tandem/nn/parameter.hpp"

namespace tandem {

/// Takes float32 and float64 tensors, and batch norm's counters. It opens a policy file
/// too.
Weights load_weights(const std::filesystem::path& path);

void save_weights(const Weights& weights, const std::filesystem::path& path);

}  // namespace tandem
