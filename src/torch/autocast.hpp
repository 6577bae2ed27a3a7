#pragma once

#include <ATen/autocast_mode.h>
#include <torch/version.h>

namespace tandem::detail {

/// While it lives, LibTorch's products on that device are in bfloat16. It then puts back the
/// thread's own settings.
class Autocast {
 public:
  explicit Autocast(const at::Device& device)
      : cuda_(device.is_cuda()), type_(exchange_type(at::kBFloat16)), keys_(with_autocast()) {
    at::autocast::set_autocast_cache_enabled(false);
  }
  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;
  ~Autocast() {
    exchange_type(type_);
    at::autocast::set_autocast_cache_enabled(cached_);
  }

 private:
  c10::impl::LocalDispatchKeySet with_autocast() const {
    c10::impl::LocalDispatchKeySet keys = c10::impl::tls_local_dispatch_key_set();
    keys.excluded_ = keys.excluded_.remove(cuda_ ? c10::DispatchKey::AutocastCUDA
                                                 : c10::DispatchKey::AutocastCPU);
    return keys;
  }

  at::ScalarType exchange_type(at::ScalarType type) const {
    using namespace at::autocast;
#if TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= 204
    const at::DeviceType device = cuda_ ? at::kCUDA : at::kCPU;
    const at::ScalarType before = get_autocast_dtype(device);
    set_autocast_dtype(device, type);
#else
    const at::ScalarType before = cuda_ ? get_autocast_gpu_dtype() : get_autocast_cpu_dtype();
    cuda_ ? set_autocast_gpu_dtype(type) : set_autocast_cpu_dtype(type);
#endif
    return before;
  }

  bool cuda_;
  at::ScalarType type_;
  /// A cached copy of a weight would outlive the next optimizer step.
  bool cached_ = at::autocast::is_autocast_cache_enabled();
  c10::impl::ForceDispatchKeyGuard keys_;
};

}  // namespace tandem::detail
