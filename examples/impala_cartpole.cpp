// IMPALA on CartPole: two sampler threads play while this one learns.

#include <iostream>
#include <tandem/tandem.hpp>

int main() {
  tandem::Impala agent(tandem::CartPole::spec());
  const tandem::TrainResult result = tandem::train(agent, [] { return tandem::CartPole(); },
                                                   {.steps = 1'000'000,
                                                    .environments = 8,
                                                    .threads = 3,
                                                    .evaluation = tandem::EvaluationSchedule()});

  const double score = result.score.value_or(tandem::Evaluation()).mean_return;
  std::cout << "Mean return: " << score
            << "\nPolicy lag: " << agent.metrics().find("train/policy_lag").value_or(0)
            << " updates\n";
  return score >= 475 ? 0 : 1;
}
