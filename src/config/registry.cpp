#include "tandem/env/games/connect_four.hpp"
#include "tandem/env/games/team_fight.hpp"
#include "tandem/tandem.hpp"

namespace tandem {
namespace {

template <class Task>
BatchFactory newer_stock_factory() {
  detail::BatchMaker maker = *detail::maker_of(detail::batch_factory([] { return Task(); }));
  maker.newer_stock = true;
  return detail::factory_of(std::move(maker));
}

}  // namespace

TANDEM_DETAIL_STOCK_ALGORITHMS(TANDEM_DETAIL_COMPILE, Dense)
TANDEM_DETAIL_COMPILE(Cloning, "", Dense)

Registry::Registry() {
  add_backend<Dense>(*this);
  add_environment("CartPole-v1", [] { return CartPole(); });
  add_environment("Pendulum-v1", [] { return Pendulum(); });
  add_environment("Acrobot-v1", [] { return Acrobot(); });
  add_environment("MountainCar-v0", [] { return MountainCar(); });
  add_environment("MountainCarContinuous-v0", [] { return MountainCarContinuous(); });
  add_environment("Recall-v0", [] { return Recall(); });
  add_environment("Catch-v0", [] { return CatchBall(); });
  add_environment("Dispatch-v0", [] { return Dispatch(); });
  add_environment("ConnectFour-v0", newer_stock_factory<ConnectFour>());
  add_environment("TeamFight-v0", newer_stock_factory<TeamFight>());
  for (const AnyOptimizer& rule : {AnyOptimizer(Sgd{}), AnyOptimizer(RmsProp{}),
                                   AnyOptimizer(Adam{}), AnyOptimizer(AdamW{})}) {
    add_optimizer(rule.name(), rule);
  }
  for (const AnyLoss& loss : {AnyLoss(Huber{}), AnyLoss(SquaredError{})})
    add_loss(loss.name(), loss);
  entries_.parts.try_emplace(std::string(CustomModule::kind));
}

namespace {

bool is_newer_stock(const std::string& name, const std::type_info& options) {
  bool found = false;
  // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define TANDEM_DETAIL_FIND(Type, own, B) found |= name == own && options == typeid(Type##Options);
  TANDEM_DETAIL_NEWER_ALGORITHMS(TANDEM_DETAIL_FIND, Dense)
#undef TANDEM_DETAIL_FIND
  return found;
}

}  // namespace

bool detail::make_room(std::map<std::string, AlgorithmEntry>& algorithms, const std::string& name,
                       const std::type_info& options) {
  const auto rival = [&](const auto& entry) {
    return same_name(entry.first, name) && entry.second.defaults.type() != options;
  };
  if (is_newer_stock(name, options)) return std::ranges::none_of(algorithms, rival);
  std::erase_if(algorithms, [&](const auto& entry) {
    return rival(entry) && is_newer_stock(entry.first, entry.second.defaults.type());
  });
  return true;
}

void detail::drop_newer_stock(std::map<std::string, BatchFactory>& environments,
                              const std::string& name) {
  std::erase_if(environments, [&](const auto& entry) {
    const BatchMaker* maker = maker_of(entry.second);
    return maker != nullptr && maker->newer_stock && same_name(entry.first, name);
  });
}

const detail::RegistryEntries& detail::entries_of(const Registry& registry) {
  return registry.entries_;
}

void detail::set_thread_use(Registry& registry, std::function<void(Index threads)> use) {
  registry.entries_.use_threads = std::move(use);
}

void detail::add_imitator(Registry& registry, const std::string& backend, ImitatorMaker make) {
  registry.entries_.imitators[backend] = make;
}

void detail::set_ranks(Registry& registry, std::function<std::unique_ptr<Ranks>()> make) {
  registry.entries_.ranks = std::move(make);
}

}  // namespace tandem
