#!/usr/bin/env bash
# mistakes_test.sh COMPILER: each usual mistake in an environment or an algorithm gives an error that names it.
here=$(cd "$(dirname "$0")" && pwd)
source "$here/../command/checks.sh"
compiler=$1
include=$here/../../include

# Each line with a comment is a mistake, and the comment is part of its error.
cat >mistakes.cpp <<'CODE'
#include <tandem/tandem.hpp>
using namespace tandem;
struct NoSpec : CartPole { private: using CartPole::spec; };
struct NoSeed : CartPole { Observation reset(); };
struct NoObservation : CartPole { void reset(std::uint64_t); };
struct PlainAction : CartPole { Step<float> step(int); };
struct Tuple : CartPole { std::tuple<float, double, bool> step(const Action&); };
struct Text : CartPole { Step<const char*> step(const Action&); };
struct NoTurn { GameSpec spec(); void reset(std::uint64_t, GameTurn&); int observe(PlayerId); };
struct Duel : NoTurn { void step(GameTurn&); };
void make_them(Agent& agent, Registry& registry, const CartPole& fixed, std::unique_ptr<CartPole> pointer) {
  train(agent, NoSpec(), {});  // needs a public `tandem::EnvironmentSpec spec()`
  registry.add_environment("", [] { return NoSeed(); });  // needs a public `reset(std::uint64_t seed)`
  train(agent, [] { return std::make_unique<NoObservation>(); }, {});  // has to return the first observation
  check_environment(PlainAction());  // needs a public `step(const tandem::Action& action)`
  evaluate(agent.policy(), Tuple());  // has to return a tandem::Step<Observation>
  train(agent, Text(), {});  // observation has to be a number
  train(agent, fixed, {});  // the environment is const
  train(agent, pointer, {});  // not a pointer to it
  registry.add_environment("", CartPole());  // this needs a factory
  train(agent, [] { CartPole(); }, {});  // the factory has to return a new environment
  train(agent, [] { return NoTurn(); }, {});  // a game needs a public `step(tandem::GameTurn& turn)`
  train(agent, Duel(), {});  // a game needs a factory
}
CODE
LC_ALL=C "$compiler" -std=c++20 -fsyntax-only -I"$include" mistakes.cpp 2>&1 | grep ' error: ' >err
touch out
while read -r words; do check grep -qF -- "$words" err; done < <(sed -n 's|.*  // ||p' mistakes.cpp)
check test "$(wc -l <err)" -eq "$(grep -c '  // ' mistakes.cpp)"

# A misspelt member of an algorithm gives an error that names it.
for member in set_defaults policy exploration plan declare update; do
  sed -E "s/ $member\(/ misspelt(/" "$here/../../examples/expected_sarsa.hpp" | grep -v '#pragma' >algorithm.cpp
  echo "namespace $member { tandem::AgentOf<ExpectedSarsa>* agent; }" >>algorithm.cpp
  sed "s/Sarsa/Sarsa_$member/g" algorithm.cpp >>algorithms.cpp
done
LC_ALL=C "$compiler" -std=c++20 -fsyntax-only -I"$include" algorithms.cpp 2>&1 | grep ' error: ' >err
for member in set_defaults policy exploration plan declare update; do
  check test "$(grep -cE "an algorithm needs .(.* )?$member\(" err)" -eq 1
done

"$compiler" -std=c++17 -E -I"$include" "$include/tandem/policy.hpp" 2>err >/dev/null
check grep -q 'Tandem needs C++20' err
finish
