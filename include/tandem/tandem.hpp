#pragma once

// Everything but the torch backend, which is in <tandem/torch.hpp>.

#include "tandem/dense/network.hpp"
#include "tandem/env/cartpole.hpp"
#include "tandem/env/catch_ball.hpp"
#include "tandem/env/checker.hpp"
#include "tandem/env/dispatch.hpp"
#include "tandem/env/pendulum.hpp"
#include "tandem/env/recall.hpp"
#include "tandem/run/command.hpp"
#include "tandem/run/config.hpp"
#include "tandem/run/stock_algorithms.hpp"
#include "tandem/run/train.hpp"

namespace tandem::detail {

extern template class DqnLearner<Dense>;
extern template class DdpgLearner<Dense>;
extern template class Td3Learner<Dense>;
extern template class SacLearner<Dense>;
extern template class EsLearner<Dense>;
extern template class PpoLearner<Dense>;
extern template class ImpalaLearner<Dense>;

}  // namespace tandem::detail
