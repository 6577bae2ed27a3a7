#pragma once

// The stock agents on the torch backend are compiled once, into tandem::torch.

#include "tandem/run/stock_algorithms.hpp"
#include "tandem/torch/network.hpp"

namespace tandem {

extern template class detail::AgentOf<detail::DqnLearner<Torch>, Torch>;
extern template class detail::AgentOf<detail::DdpgLearner<Torch>, Torch>;
extern template class detail::AgentOf<detail::Td3Learner<Torch>, Torch>;
extern template class detail::AgentOf<detail::SacLearner<Torch>, Torch>;
extern template class detail::AgentOf<detail::EsLearner<Torch>, Torch>;
extern template class detail::AgentOf<detail::PpoLearner<Torch>, Torch>;
extern template class detail::AgentOf<detail::ImpalaLearner<Torch>, Torch>;
extern template void add_backend<Torch>(Registry& registry);

}  // namespace tandem
