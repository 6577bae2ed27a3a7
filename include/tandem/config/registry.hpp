#pragma once

#include <any>
#include <concepts>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

#include "tandem/agent/agent.hpp"
#include "tandem/distributed/ranks.hpp"
#include "tandem/env/detail/source.hpp"
#include "tandem/math/losses.hpp"
#include "tandem/math/precision.hpp"
#include "tandem/nn/optimizers.hpp"
#include "tandem/run/train.hpp"

namespace tandem {

class Registry;
struct ImitationOptions;

namespace detail {

/// What a config says of its backend, besides the name.
struct BackendSettings {
  std::string device = "cpu";
  Precision precision = Precision::float32;
};

struct AlgorithmEntry {
  /// The trainer, or the acting side alone.
  struct Builder {
    Agent (*agent)(const EnvironmentSpec&, const std::any& options, const BackendSettings&);
    SamplerSpec (*sampler)(const EnvironmentSpec&, const std::any& options, const BackendSettings&);
  };

  std::any defaults{};
  void (*fields)(std::any& options, Fields& table) = nullptr;
  void (*resolve)(std::any& options) = nullptr;
  std::int64_t (*seed)(const std::any& options) = nullptr;
  /// By backend.
  std::map<std::string, Builder> builders{};
};

/// A program keeps its own algorithm whose name, in any letter case, a stock one has taken since
/// version 1. This drops that stock one, or returns false if it is the one to be added.
bool make_room(std::map<std::string, AlgorithmEntry>& algorithms, const std::string& name,
               const std::type_info& options);
/// Makes room for a program's own environment of that name, in any letter case.
void drop_newer_stock(std::map<std::string, BatchFactory>& environments, const std::string& name);

using ImitatorMaker = Agent (*)(const SamplerSpec& student, const ImitationOptions&,
                                const BackendSettings&);

struct RegistryEntries {
  /// By backend.
  std::map<std::string, ImitatorMaker> imitators{};
  std::map<std::string, AlgorithmEntry> algorithms{};
  std::map<std::string, BatchFactory> environments{};
  std::map<std::string, std::function<NetworkMaker(const std::string& device)>> backends{};
  std::map<std::string, std::function<double()>> metrics{};
  /// Each adds a callback to a config's options.
  std::vector<std::function<void(TrainOptions&)>> callbacks{};
  /// Empty in a program without MPI.
  std::function<std::unique_ptr<Ranks>()> ranks{};
  /// Tells LibTorch of a run's `threads`. Only the command sets it, since it owns its process.
  std::function<void(Index threads)> use_threads{};
  /// Optimizers, losses and networks: by kind, then by name.
  std::map<std::string, std::map<std::string, std::any>> parts{};
};

const RegistryEntries& entries_of(const Registry& registry);
void set_ranks(Registry& registry, std::function<std::unique_ptr<Ranks>()> make);
void set_thread_use(Registry& registry, std::function<void(Index threads)> use);
void add_imitator(Registry& registry, const std::string& backend, ImitatorMaker make);

template <class Map>
const auto& find_named(const Map& map, std::string_view what, const std::string& name) {
  const auto found = map.find(spelling(name, keys_of(map)));
  if (found == map.end()) refuse(unknown_name(what, name, keys_of(map)));
  return found->second;
}

template <Backend B>
B backend_on(const BackendSettings& settings) {
  constexpr bool has_devices = std::constructible_from<B, std::string>;
  if (!has_devices && settings.device != "cpu") {
    refuse("the ", B::name, " backend runs only on the device 'cpu'; use the torch backend for '",
           settings.device, "'");
  }
  if (settings.precision == Precision::float32) {
    if constexpr (has_devices) {
      return B(settings.device);
    } else {
      return B();
    }
  }
  if constexpr (std::constructible_from<B, std::string, Precision>) {
    return B(settings.device, settings.precision);
  } else if constexpr (std::constructible_from<B, Precision>) {
    return B(settings.precision);
  } else {
    refuse("the ", B::name, " backend has only the precision 'float32'");
  }
}

}  // namespace detail

/// The parts that a config may name. A new registry holds the stock ones, on the dense backend.
/// Adding a name that is taken is refused.
class Registry {
 public:
  Registry();

  /// `factory` is an `EnvironmentFactory`. If it takes options, they are a config's `env.kwargs`.
  template <class F>
  Registry& add_environment(const std::string& name, F factory) {
    detail::drop_newer_stock(entries_.environments, name);
    return add(entries_.environments, "environment", name,
               detail::batch_factory(std::move(factory)));
  }
  /// Every run of a config adds this to each of its rows, calling it on the thread that trains.
  Registry& add_metric(const std::string& name, const std::function<double()>& read) {
    if (!read) detail::refuse("the metric '", name, "' needs a function");
    return add(entries_.metrics, "metric", name, read);
  }

  /// Every run of a config gets this callback, also in `run_command`:
  ///
  ///     registry.add_callback(&TrainOptions::on_episode, [](const EpisodeEvent& event) { ... });
  ///
  /// Each run has its own copy. With `--seeds`, several runs call theirs at once.
  template <class Event>
  Registry& add_callback(Callback<Event> TrainOptions::* when,
                         const std::type_identity_t<Callback<Event>>& callback) {
    if (when == nullptr || !callback) detail::refuse("add_callback needs a member and a function");
    entries_.callbacks.emplace_back(
        [when, callback](TrainOptions& options) { detail::chain(options.*when, callback); });
    return *this;
  }

  /// A config that names it starts from the values in `optimizer`.
  Registry& add_optimizer(const std::string& name, const AnyOptimizer& optimizer) {
    return add_part(name, optimizer.named(name));
  }
  Registry& add_loss(const std::string& name, const AnyLoss& loss) {
    return add_part(name, loss.named(name));
  }
  /// For the `module` of a network or of an embedder's layer.
  Registry& add_network(const std::string& name, const CustomModule& module) {
    return add_part(name, CustomModule{name, module.factory});
  }

  /// `A` is an agent type on one backend, such as `Ppo<Torch>`. Add it once for each backend.
  /// Your own has `Options` with a `seed` and `fields`, and is made from (spec, options, backend).
  template <std::derived_from<Agent> A>
  Registry& add_algorithm(const std::string& name) {
    using Options = typename A::Options;
    using B = typename A::BackendType;
    const detail::AlgorithmEntry fresh{
        .defaults = Options(),
        .fields = [](std::any& options,
                     Fields& table) { std::any_cast<Options&>(options).fields(table); },
        .resolve =
            []([[maybe_unused]] std::any& options) {
              if constexpr (requires(Options& own) { A::resolve(own); })
                A::resolve(std::any_cast<Options&>(options));
            },
        .seed = [](const std::any& options) -> std::int64_t {
          return std::any_cast<const Options&>(options).seed;
        }};
    if (!detail::make_room(entries_.algorithms, name, typeid(Options))) return *this;
    detail::AlgorithmEntry& entry = entries_.algorithms.try_emplace(name, fresh).first->second;
    if (entry.defaults.type() != typeid(Options))
      detail::refuse("the algorithm '", name, "' is already registered");
    entries_.backends.try_emplace(std::string(B::name), [](const std::string& device) {
      return detail::network_maker(detail::backend_on<B>({device}));
    });
    const detail::AlgorithmEntry::Builder builder{
        [](const EnvironmentSpec& spec, const std::any& options,
           const detail::BackendSettings& settings) -> Agent {
          return A(spec, std::any_cast<const Options&>(options), detail::backend_on<B>(settings));
        },
        [](const EnvironmentSpec& spec, const std::any& options,
           const detail::BackendSettings& settings) {
          const auto& own = std::any_cast<const Options&>(options);
          const B backend = detail::backend_on<B>(settings);
          if constexpr (requires { A::sampler_spec(spec, own, backend); }) {
            return A::sampler_spec(spec, own, backend);
          } else {
            return detail::sampler_spec_of(A(spec, own, backend));
          }
        }};
    return add(entry.builders, detail::text("algorithm '", name, "' on the backend"),
               std::string(B::name), builder);
  }

 private:
  friend const detail::RegistryEntries& detail::entries_of(const Registry& registry);
  friend void detail::set_ranks(Registry& registry, std::function<std::unique_ptr<Ranks>()> make);

  friend void detail::add_imitator(Registry& registry, const std::string& backend,
                                   detail::ImitatorMaker make);
  friend void detail::set_thread_use(Registry& registry, std::function<void(Index threads)> use);

  template <class Map, class Value>
  Registry& add(Map& map, std::string_view what, const std::string& name, const Value& value) {
    if (name.empty()) detail::refuse("each ", what, " needs a name");
    if (!map.try_emplace(name, value).second)
      detail::refuse("the ", what, " '", name, "' is already registered");
    return *this;
  }
  template <class Part>
  Registry& add_part(const std::string& name, const Part& part) {
    return add(entries_.parts[std::string(Part::kind)], Part::kind, name, part);
  }

  detail::RegistryEntries entries_;
};

}  // namespace tandem
