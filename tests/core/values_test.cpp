#include <Eigen/Core>

#include "support/testing.hpp"

namespace tandem::test {
namespace {

std::vector<float> read_out(const Values& values, Index first = 0) {
  std::vector<float> out(values.size() - first);
  values.copy_to(out, first);
  return out;
}

}  // namespace

TEMPLATE_TEST_CASE("Each element keeps its place, whatever holds it", "[core]", float, double) {
  const std::vector<float> expected{1, 2, 3, 4, 5, 6};
  const Eigen::Matrix<TestType, 2, 3> by_columns{{1, 2, 3}, {4, 5, 6}};
  const Eigen::Matrix<TestType, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> by_rows =
      by_columns;
  Eigen::MatrixX<TestType> large = Eigen::MatrixX<TestType>::Constant(5, 7, 99);
  large.block(1, 2, 2, 3) = by_columns;
  const Eigen::Matrix<TestType, 3, 2> turned = by_columns.transpose();
  const TestType plain[2][3] = {{1, 2, 3}, {4, 5, 6}};
  const auto same = [&](const Values& values) {
    CHECK(distance(Sample(Box({2, 3}), values), expected) == 0);
    CHECK(read_out(values, 2) == std::vector<float>{3, 4, 5, 6});
  };
  same(by_columns);
  same(by_rows);
  same(large.block(1, 2, 2, 3));
  same(turned.transpose());
  same(Eigen::Matrix2<TestType>::Identity() * by_columns);
  same(by_columns.array() + 0);
  same(Eigen::Vector<TestType, 6>(1, 2, 3, 4, 5, 6));
  same(plain);
  const int one = 1;
  same({one, 2.0F, 3.0, 4U, 5L, '\6'});
  same(std::vector<std::array<TestType, 3>>{{1, 2, 3}, {4, 5, 6}});
  same(std::array{Eigen::Vector3<TestType>(1, 2, 3), Eigen::Vector3<TestType>(4, 5, 6)});
  same(matrix(2, 3, expected));
  CHECK(read_out(large.row(2).segment(2, 3)) == std::vector<float>{4, 5, 6});
  CHECK(read_out(std::vector<std::vector<TestType>>{{1}, {}, {2, 3, 4}, {5, 6}}) == expected);

  CHECK_REFUSED("is it transposed?", Sample(Box({2, 3}), turned));
  CHECK_REFUSED("differing lengths",
                Sample(Box({2, 3}), std::vector<std::vector<TestType>>{{1, 2}, {3, 4, 5, 6}}));
  CHECK_REFUSED("has 35 values", Sample(Box({2, 3}), large));

  const Sample action(Box({2, 3}), expected);
  large.setZero();
  action.copy_to(large.block(3, 4, 2, 3));
  CHECK((large.block(3, 4, 2, 3) == by_columns && large.sum() == 21));
  TestType scalar = 0;
  Sample(Box({1}), 7).copy_to(scalar);
  CHECK(scalar == 7);
  std::vector<TestType> list(6);
  action.copy_to(list);
  CHECK(read_out(list) == expected);
  CHECK_REFUSED("the destination has 35 values", action.copy_to(large));
  CHECK_REFUSED("is it transposed?", action.copy_to(large.block(0, 0, 3, 2)));
}

TEST_CASE("A named outcome keeps the temporaries that it was given", "[core]") {
  for (const std::size_t size : {3, 1000}) {
    std::optional<Outcome> first = Outcome{.next_observation = std::vector<double>(size, 7)};
    first->next_mask = {1, 0};
    const Outcome copy = *first;
    first = {.next_observation = std::vector<double>(size, 9), .next_mask = {5, 5}};
    CHECK(read_out(copy.next_observation) == std::vector<float>(size, 7));
    CHECK(read_out(copy.next_mask) == std::vector<float>{1, 0});
  }
  const Outcome turned{.next_observation = Eigen::MatrixXd::Ones(3, 2)};
  CHECK_REFUSED("is it transposed?", Sample(Box({2, 3}), turned.next_observation));
}

TEST_CASE("A sample of other named fields is refused rather than read by position", "[core]") {
  struct Renamed {
    static Space own() { return Dict({{"speed", Box({1})}, {"depth", Box({1})}}); }
    static EnvironmentSpec spec() {
      return {Dict({{"height", Box({1})}, {"speed", Box({1})}}), Discrete(2)};
    }
    static Sample reset(std::uint64_t /*seed*/) { return Sample(own()); }
    static Step<Sample> step(const Action& /*action*/) { return {reset(0)}; }
  };
  const std::string words = "is a Sample of {speed: real [1], depth: real [1]}";
  const Sample wrong = Renamed::reset(0);
  Dqn agent(Renamed::spec());
  CHECK_REFUSED(words, train(agent, Renamed(), {.steps = 1}));
  CHECK_REFUSED(words, agent.policy().act(wrong));
  CHECK_REFUSED(words, agent.act(wrong));
  CHECK_REFUSED(words, agent.act_batch({1, 2}, std::vector{wrong, wrong}));
  CHECK_REFUSED("needs the name of a field", wrong.index());

  // Equal fields need not be the same object, and plain numbers have no names to differ.
  agent.act(Sample(Renamed::spec().observation));
  const Outcome kept{.next_observation = Renamed::reset(0)};
  CHECK_REFUSED(words, agent.observe(kept));
  agent.observe({.next_observation = Sample(Box({2}))});
  CHECK(agent.steps() == 1);
}

}  // namespace tandem::test
