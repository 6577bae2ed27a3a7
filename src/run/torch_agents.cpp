#include "tandem/run/detail/torch_agents.hpp"

namespace tandem {

template class detail::AgentOf<detail::DqnLearner<Torch>, Torch>;
template class detail::AgentOf<detail::DdpgLearner<Torch>, Torch>;
template class detail::AgentOf<detail::Td3Learner<Torch>, Torch>;
template class detail::AgentOf<detail::SacLearner<Torch>, Torch>;
template class detail::AgentOf<detail::EsLearner<Torch>, Torch>;
template class detail::AgentOf<detail::PpoLearner<Torch>, Torch>;
template class detail::AgentOf<detail::ImpalaLearner<Torch>, Torch>;
template void add_backend<Torch>(Registry& registry);

}  // namespace tandem
