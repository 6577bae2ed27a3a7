#pragma once

#include <memory>
#include <numeric>
#include <optional>
#include <utility>

#include "tandem/nn/detail/plan.hpp"
#include "tandem/nn/network.hpp"

namespace tandem::detail {

/// The rules of the `Network` concept, enforced in one place for both backends. The `Engine` does
/// the arithmetic and trusts its arguments.
template <class Engine>
class CheckedNetwork {
 public:
  using Array = typename Engine::Array;

  ConstMatrixView evaluate(const NetworkInput& input) {
    require_input(input);
    return engine_.evaluate(input);
  }

  ConstMatrixView forward(const NetworkInput& input, Gradient wanted = Gradient::parameters) {
    require_input(input);
    if (wanted == Gradient::input && spec().actions == 0 && !plan_->plain_input()) {
      refuse("an input gradient needs a network that takes actions, or one plain real observation");
    }
    recorded_.reset();
    const ConstMatrixView outputs = engine_.forward(input, wanted, mode_);
    recorded_ = {wanted, outputs.rows()};
    return outputs;
  }

  void backward(ConstMatrixView output_gradient) {
    consume(Gradient::parameters, output_gradient);
    engine_.backward(output_gradient);
  }

  ConstMatrixView input_gradient(ConstMatrixView output_gradient) {
    consume(Gradient::input, output_gradient);
    return engine_.input_gradient(output_gradient);
  }

  void set_mode(Mode mode) { mode_ = mode; }
  Mode mode() const { return mode_; }

  const std::vector<Parameter<Array>>& parameters() const { return engine_.parameters(); }
  const std::vector<Parameter<Array>>& buffers() const { return engine_.buffers(); }
  const Parameter<Array>& block() const { return engine_.block(); }
  /// A parameter or buffer by name.
  Parameter<Array> parameter(std::string_view name) const {
    std::vector<std::string> names;
    for (const Parameter<Array>& entry : StateOf<CheckedNetwork>::list(*this)) {
      if (entry.name() == name) return entry;
      names.push_back(entry.name());
    }
    refuse(unknown_name("parameter", name, names));
  }

  const NetworkSpec& spec() const { return plan_->spec; }
  Index state_size() const { return plan_->state_size; }
  ConstMatrixView next_states() const { return engine_.next_states(); }

 protected:
  template <class... Arguments>
  explicit CheckedNetwork(const NetworkSpec& wanted, const Arguments&... arguments)
      : plan_(std::make_shared<const Plan>(wanted)), engine_(plan_, arguments...) {}

  const Engine& engine() const { return engine_; }

  /// Makes a freshly built network this one's twin.
  template <class Twin>
  Twin matched(Twin twin) const {
    twin.block().values().blend(block().values(), 1);
    for (std::size_t i = 0; i < buffers().size(); ++i) {
      twin.buffers()[i].values().blend(buffers()[i].values(), 1);
    }
    twin.set_mode(mode_);
    return twin;
  }

 private:
  friend void require_input_of(const CheckedNetwork& network, const NetworkInput& input) {
    network.require_input(input);
  }

  static void require_shape(std::string_view what, ConstMatrixView given, Index rows,
                            Index columns) {
    if (given.columns() == columns && (columns == 0 || given.rows() == rows)) return;
    refuse("the network needs ", what, " of ", Shape{rows, columns}, ", not ",
           Shape{given.rows(), given.columns()});
  }

  void require_input(const NetworkInput& input) const {
    const Index rows = input.observations.rows();
    if (rows < 1) refuse("the network needs at least one row of observations");
    require_shape("observations", input.observations, rows, plan_->row_width());
    require_shape("actions", input.actions, rows, spec().actions);
    const auto lengths = input.lengths;
    require_shape("states", input.states, lengths.empty() ? rows : std::ssize(lengths),
                  state_size());
    if (!lengths.empty() && (std::accumulate(lengths.begin(), lengths.end(), Index{0}) != rows ||
                             *std::min_element(lengths.begin(), lengths.end()) < 1)) {
      refuse("the sequences' lengths must be positive and add up to the ", rows, " rows");
    }
  }

  void consume(Gradient wanted, ConstMatrixView output_gradient) {
    if (!recorded_ || recorded_->first != wanted) {
      refuse(wanted == Gradient::input
                 ? "each input_gradient() needs its own forward(input, Gradient::input) before it"
                 : "each backward() needs its own forward(input) before it");
    }
    require_shape("an output gradient", output_gradient, recorded_->second, spec().outputs);
    recorded_.reset();
  }

  std::shared_ptr<const Plan> plan_;
  Engine engine_;
  Mode mode_ = Mode::training;
  std::optional<std::pair<Gradient, Index>> recorded_;
};

}  // namespace tandem::detail
