#pragma once

// Everything but the torch backend, which is in <tandem/torch.hpp>.

#include "tandem/platform/detail/standard.hpp"

// The standard library's own headers do not survive these two macros of <windows.h>.
#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max

#include "tandem/agent/background.hpp"
#include "tandem/algorithms/algorithm.hpp"
#include "tandem/command/command.hpp"
#include "tandem/config/config.hpp"
#include "tandem/config/stock_algorithms.hpp"
#include "tandem/dense/network.hpp"
#include "tandem/env/acrobot.hpp"
#include "tandem/env/cartpole.hpp"
#include "tandem/env/catch_ball.hpp"
#include "tandem/env/checker.hpp"
#include "tandem/env/dispatch.hpp"
#include "tandem/env/mountain_car.hpp"
#include "tandem/env/pendulum.hpp"
#include "tandem/env/process.hpp"
#include "tandem/env/recall.hpp"
#include "tandem/env/wrappers.hpp"
#include "tandem/export/export.hpp"
#include "tandem/math/bounded_distributions.hpp"
#include "tandem/memory/demonstrations.hpp"
#include "tandem/metrics/metrics_writer.hpp"
#include "tandem/policy/weights_file.hpp"
#include "tandem/run/match.hpp"
#include "tandem/run/train.hpp"

#pragma pop_macro("max")
#pragma pop_macro("min")

namespace tandem {
TANDEM_DETAIL_STOCK_ALGORITHMS(TANDEM_DETAIL_DECLARE, Dense)
TANDEM_DETAIL_DECLARE(Cloning, "", Dense)
}  // namespace tandem
