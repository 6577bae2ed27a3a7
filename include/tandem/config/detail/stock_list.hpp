#pragma once

// The stock algorithms. A new one needs its header included here, and its line in the list of
// those that version 1 lacked.

#include "tandem/algorithms/ddpg.hpp"
#include "tandem/algorithms/dqn.hpp"
#include "tandem/algorithms/es.hpp"
#include "tandem/algorithms/imitation.hpp"
#include "tandem/algorithms/impala.hpp"
#include "tandem/algorithms/ppo.hpp"
#include "tandem/algorithms/pqn.hpp"
#include "tandem/algorithms/sac.hpp"
#include "tandem/algorithms/td3.hpp"
#include "tandem/algorithms/td7.hpp"

// Macros, because no template can spell out explicit instantiations. Those compile each agent once
// for each backend, into the libraries, rather than into every program that uses it.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TANDEM_DETAIL_STOCK_ALGORITHMS(EACH, B) \
  EACH(Dqn, "dqn", B)                           \
  EACH(Ddpg, "ddpg", B)                         \
  EACH(Td3, "td3", B)                           \
  EACH(Sac, "sac", B)                           \
  EACH(Es, "es", B)                             \
  EACH(Ppo, "ppo", B)                           \
  EACH(Impala, "impala", B)                     \
  TANDEM_DETAIL_NEWER_ALGORITHMS(EACH, B)
#define TANDEM_DETAIL_NEWER_ALGORITHMS(EACH, B) \
  EACH(Pqn, "pqn", B)                           \
  EACH(Td7, "td7", B)

#define TANDEM_DETAIL_REGISTER(Type, name, B) registry.add_algorithm<Type<B>>(name);
#define TANDEM_DETAIL_COMPILE(Type, name, B) template class AgentOf<detail::Type##Algorithm, B>;
#define TANDEM_DETAIL_DECLARE(Type, name, B) extern TANDEM_DETAIL_COMPILE(Type, name, B)
// NOLINTEND(bugprone-macro-parentheses)
