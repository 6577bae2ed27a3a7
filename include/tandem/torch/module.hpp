#pragma once

// The user's own LibTorch modules: as networks, and as arguments of TargetSync and read_weights.

#pragma push_macro("slots")  // Qt's, which LibTorch's headers do not survive.
#undef slots
#include <torch/nn/module.h>
#pragma pop_macro("slots")

#include <concepts>
#include <memory>
#include <string>
#include <utility>

#include "tandem/torch/network.hpp"

namespace tandem {
namespace detail {

template <class T>
concept TorchModule = std::derived_from<T, ::torch::nn::Module>;

/// A `shared_ptr` to a module, or a holder such as `torch::nn::Sequential`.
template <class T>
concept TorchModuleHandle = requires(const T& handle) {
  { handle.get() } -> std::convertible_to<const ::torch::nn::Module*>;
};

template <TorchModule T>
struct StateOf<T> {
  static auto list(const T& module) { return state_of(module); }
};

template <TorchModuleHandle T>
struct StateOf<T> {
  static auto list(const T& handle) { return state_of(*handle.get()); }
};

// Sequential's forward accepts anything at compile time, so one argument is tried first.
template <class T>
BuiltModule adopt(const std::shared_ptr<T>& owner) {
  return {owner,
          [module = owner.get()](const at::Tensor& input, const at::Tensor& actions) -> at::Tensor {
            if constexpr (requires { module->forward(input); }) {
              if (!actions.defined()) return module->forward(input);
              return module->forward(at::cat({input.flatten(1), actions}, 1));
            } else {
              static_assert(
                  requires { module->forward(input, actions); },
                  "the module needs forward(input) or forward(input, actions)");
              return module->forward(input, actions);
            }
          }};
}

}  // namespace detail

/// Makes `factory` usable as a network's `module`, or a layer's. It takes a `ModuleShape` and
/// returns a new module each time, as a `shared_ptr` or a holder. Its `forward` takes a batch of
/// inputs and returns [batch, outputs]. A critic's actions are joined to the input, unless
/// `forward` takes them as a second argument. A saved policy remembers `name`.
template <class Factory>
  requires detail::TorchModuleHandle<std::invoke_result_t<const Factory&, const ModuleShape&>>
CustomModule torch_module(Factory factory, std::string name = "custom") {
  return {std::move(name),
          detail::ModuleFactory([factory = std::move(factory)](const ModuleShape& shape) {
            auto handle = factory(shape);
            if constexpr (requires { handle.ptr(); }) {
              return detail::adopt(handle.ptr());
            } else {
              return detail::adopt(std::shared_ptr(std::move(handle)));
            }
          })};
}

/// The same for a module type that is constructed from a `ModuleShape`.
template <detail::TorchModule Module>
CustomModule torch_module(std::string name = "custom") {
  return torch_module([](const ModuleShape& shape) { return std::make_shared<Module>(shape); },
                      std::move(name));
}

}  // namespace tandem
