#include "export/onnx_distribution.hpp"

#include <cmath>
#include <limits>

#include "policy/sampling.hpp"
#include "tandem/math/detail/drawn_actions.hpp"

namespace tandem::detail {
namespace {

class DistributionWriter {
 public:
  using Value = OnnxGraph::Value;

  DistributionWriter(OnnxGraph& graph, const PolicyData& policy, Value outputs, Value mask)
      : graph_(graph), policy_(policy), outputs_(std::move(outputs)), mask_(std::move(mask)) {}

  void write() {
    std::vector<Value> probabilities;
    std::vector<Index> alphas;
    std::vector<Index> betas;
    std::vector<Index> means;
    for (const Head& head : policy_.heads) {
      if (probability_count(head) > 0) {
        probabilities.push_back(graph_.add("Softmax", {logits_of(head)}, {{"axis", 1}}));
      } else if (head.decoding == Decoding::beta) {
        alphas.push_back(head.first);
        betas.push_back(head.first + 1);
      } else {
        means.push_back(head.first);
      }
    }
    if (!probabilities.empty())
      output("probabilities", {probability_count(policy_)}, graph_.join(probabilities));
    if (!means.empty()) {
      const Value mean = graph_.pick(outputs_, means);
      output("mean", {std::ssize(means)}, mean);
      output("deviation", {std::ssize(means)}, deviations(mean));
    }
    if (!alphas.empty()) {
      output("alpha", {std::ssize(alphas)}, concentrations(alphas));
      output("beta", {std::ssize(betas)}, concentrations(betas));
    }
    if (has_value(policy_)) output("value", {}, value());
  }

 private:
  void output(const char* name, const Shape& shape, const Value& rows) {
    graph_.output(graph_.claim(name), OnnxGraph::Type::float32, shape, rows);
  }

  Value logits_of(const Head& head) {
    Value own = graph_.columns(outputs_, head.first, head.width);
    if (head.decoding == Decoding::bernoulli)
      return graph_.add("Mul", {own, graph_.floats(std::array{0.0F, 1.0F})});
    if (head.mask_width == 0) return own;
    return graph_.add("Where", {graph_.columns(mask_, head.mask_first, head.width), own,
                                graph_.scalar(-std::numeric_limits<float>::infinity())});
  }

  Value deviations(const Value& mean) {
    if (policy_.spec.kind == PolicyKind::squashed_gaussian) {
      const Value logs = graph_.columns(outputs_, policy_.heads.outputs(), policy_.heads.size());
      return graph_.add("Exp", {graph_.clip(logs, DrawnActions::least_log_deviation,
                                            DrawnActions::most_log_deviation)});
    }
    return graph_.add("Expand", {graph_.add("Exp", {graph_.floats(policy_.log_deviations)}),
                                 graph_.add("Shape", {mean})});
  }

  Value concentrations(const std::vector<Index>& columns) {
    return graph_.add("Add",
                      {graph_.add("Softplus", {graph_.pick(outputs_, columns)}), graph_.scalar(1)});
  }

  Value reduced(std::string_view operation, const Value& rows) {
    return graph_.add(operation, {rows}, {{.name = "axes", .values = {1}}});
  }

  Value value() {
    const Index last = policy_.output_count() - 1;
    if (policy_.spec.kind == PolicyKind::stochastic) return graph_.columns(outputs_, last, 1);
    const bool dueling = policy_.spec.kind == PolicyKind::dueling_q_values;
    std::vector<Value> best;
    for (const Head& head : policy_.heads) {
      Value& own = best.emplace_back(reduced("ReduceMax", logits_of(head)));
      if (dueling)
        own = graph_.add(
            "Sub", {own, reduced("ReduceMean", graph_.columns(outputs_, head.first, head.width))});
    }
    const Value mean = reduced("ReduceMean", graph_.join(best));
    return dueling ? graph_.add("Add", {mean, graph_.columns(outputs_, last, 1)}) : mean;
  }

  OnnxGraph& graph_;
  const PolicyData& policy_;
  Value outputs_;
  Value mask_;
};

}  // namespace

void write_onnx_distribution(OnnxGraph& graph, const PolicyData& policy,
                             const OnnxGraph::Value& outputs, const OnnxGraph::Value& mask) {
  require_sampling(policy);
  DistributionWriter(graph, policy, outputs, mask).write();
}

}  // namespace tandem::detail
