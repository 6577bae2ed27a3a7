#pragma once

#include "tandem/algorithms/ddpg.hpp"
#include "tandem/algorithms/dqn.hpp"
#include "tandem/algorithms/es.hpp"
#include "tandem/algorithms/impala.hpp"
#include "tandem/algorithms/ppo.hpp"
#include "tandem/algorithms/sac.hpp"
#include "tandem/algorithms/td3.hpp"
#include "tandem/run/registry.hpp"

namespace tandem {

/// Makes the stock algorithms available on a further backend: `add_backend<Torch>(registry)`.
template <Backend B>
void add_backend(Registry& registry) {
  registry.add_algorithm<Dqn<B>>("dqn");
  registry.add_algorithm<Ddpg<B>>("ddpg");
  registry.add_algorithm<Td3<B>>("td3");
  registry.add_algorithm<Sac<B>>("sac");
  registry.add_algorithm<Es<B>>("es");
  registry.add_algorithm<Ppo<B>>("ppo");
  registry.add_algorithm<Impala<B>>("impala");
}

}  // namespace tandem
