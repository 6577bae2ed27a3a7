#pragma once

#include "tandem/config/detail/stock_list.hpp"
#include "tandem/config/registry.hpp"

namespace tandem {

/// Makes the stock algorithms available on a further backend: `add_backend<Torch>(registry)`.
template <Backend B>
void add_backend(Registry& registry) {
  TANDEM_DETAIL_STOCK_ALGORITHMS(TANDEM_DETAIL_REGISTER, B)
  detail::add_imitator(registry, std::string(B::name),
                       [](const detail::SamplerSpec& student, const ImitationOptions& options,
                          const detail::BackendSettings& settings) -> Agent {
                         return AgentOf<detail::CloningAlgorithm, B>(
                             student.policy.environment, detail::cloning_options(student, options),
                             detail::backend_on<B>(settings));
                       });
}

}  // namespace tandem
