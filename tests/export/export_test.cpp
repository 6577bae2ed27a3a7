#include "export/c_source.hpp"
#include "support/exported_c.hpp"

#ifndef _WIN32  // The tests start a C compiler through a POSIX shell.
namespace tandem::test {

using detail::Decoding;

TEST_CASE("An exported header is strict C99, and gives the policy's actions and refusals",
          "[export]") {
  const EnvironmentSpec mixed{Dict({{"gear", MultiDiscrete({3, 2})},
                                    {"secret", Box({2})},
                                    {"level", Discrete(3, -1)},
                                    {"ram", Image({3})},
                                    {"lamps", MultiBinary({2})},
                                    {"speed", Box({2, 2})}}),
                              Dict({{"fire", MultiBinary()},
                                    {"move", MultiDiscrete({3, 2})},
                                    {"aim", Box({2}, {0, -0.2}, {5, 0.8})},
                                    {"free", Box({1})},
                                    {"turn", Box({1}, -3, 1)}}),
                              true};
  const std::vector all{Decoding::bernoulli, Decoding::categorical, Decoding::beta,
                        Decoding::gaussian, Decoding::squashed_gaussian};
  const Embedder speed{.layers = {{7}, {5}},
                       .rescale = 2,
                       .offset = 0.1,
                       .clip_high = 0.5,
                       .batch_norm = true,
                       .dropout = 0.5};
  for (int kind = 0; kind < 4; ++kind) {
    INFO(kind);
    NetworkOptions network{.hidden = {19, 9},
                           .activation = static_cast<Activation>(kind),
                           .layer_norm = kind % 2 == 0,
                           .embedders = {{"speed", speed}}};
    if (kind > 1) network.recurrent = Recurrence{static_cast<Cell>(kind - 2), 6};
    check_export(random_policy({mixed, all, network, 1, 1 + kind % 3, kind > 0, {"secret"}}));
  }
  check_export(Dqn(CartPole::spec(), {.dueling = true}).policy());
  check_export(Sac(Pendulum::spec(), {.network = {.hidden = {400, 300}}}).policy());
}

TEST_CASE("Weights go through a plain file into a policy, whose mode survives tiny numbers",
          "[export]") {
  const ScratchFolder folder;
  const Policy fresh = Ppo(Pendulum::spec(), {.network = {.hidden = {}}}).policy();
  const Weights weights{{"output.weight", {{2, 3}, std::vector<float>(6)}},
                        {"output.bias", {{2}, {-200, -201}}}};
  save_weights(weights, folder / "plain");
  Policy policy = fresh.with_weights(load_weights(folder / "plain"));
  CHECK(policy.weights() == weights);
  // Alpha - 1 is e times beta - 1.
  CHECK(distance(policy.act({0, 0, 0}), -2 + 4 * std::numbers::e / (std::numbers::e + 1)) < 1e-6);
  check_export(policy);

  CHECK_REFUSED("no 'output.bias'", fresh.with_weights({}));
  CHECK_REFUSED("foreign", Policy::load(folder / "plain"));
  std::filesystem::resize_file(folder / "plain", std::filesystem::file_size(folder / "plain") - 1);
  CHECK_REFUSED("shortened", load_weights(folder / "plain"));
}

TEST_CASE("A header's self-test notices a changed weight", "[export]") {
  const Policy policy = Sac(Pendulum::spec()).policy();
  std::string header = export_header(policy, {"p"});
  const std::vector<float> input{1, 0, 0, 0};
  CHECK_FALSE(run_in_c(header, input).empty());
  const std::string bias = detail::c_float(policy.weights().at("output.bias").values[0]);
  header.replace(header.find(bias), bias.size(), bias + " + 0.01f");
  CHECK(run_in_c(header, input).empty());
}

TEST_CASE("A header refuses what is not finite under fast-math, and its self-test checks that",
          "[export]") {
  const EnvironmentSpec spec{
      Dict({{"level", Discrete(3)}, {"lamp", MultiBinary()}, {"speed", Box({2})}}),
      Dict({{"fire", MultiBinary()}, {"move", MultiDiscrete({3, 2})}}), true};
  const Policy policy =
      random_policy({spec, {Decoding::bernoulli, Decoding::categorical}, {.hidden = {5}}});
  for (const char* flags : {"-Ofast", "-O2 -ffast-math", "-O2 -ffinite-math-only"}) {
    INFO(flags);
    // Newer Clangs deprecate -Ofast.
    check_export(policy, detail::text("-Wno-deprecated ", flags));
  }
  std::string header = export_header(policy, {"p"});
  const std::string check = "if (!p_finite(observation + 2, 2)) return 1;";
  header.erase(header.find(check), check.size());
  CHECK(run_in_c(header, {1, 0, 0, 0, 0, 1, 1, 1, 1, 1}).empty());
}

TEST_CASE("Every field has a macro of its own, whatever its alphabet", "[export]") {
  const Space fields = Dict({{"\xE9\x80\x9F\xE5\xBA\xA6", Box({1})},
                             {"\xE9\xAB\x98\xE5\xBA\xA6", Box({1})},
                             {"caf\xC3\xA9.x", Box({1})},
                             {"+", Box({1})},
                             {"\xF0\x9F\x98\x80\xE9", Box({1})},
                             {"u002b", Box({1})}});
  const Policy policy = Es({fields, Box({1}, -1, 1)}, {.network = {.hidden = {2}}}).policy();
  check_export(policy);
  const std::string header = export_header(policy, {"p"});
  for (const char* macro : {"U901F_U5EA6 0", "U9AD8_U5EA6 1", "CAF_U00E9_X 2", "CAF_X 2",
                            "U002B_3 3", "U1F600_U00E9 4", "U002B 5"}) {
    INFO(macro);
    CHECK(header.find(detail::text("#define P_OBSERVATION_AT_", macro, " ")) != std::string::npos);
  }
  CHECK(header.find("_AT_ ") == std::string::npos);
}

TEST_CASE("Two policies with one prefix do not compile together", "[export]") {
  const ScratchFolder folder;
  std::ofstream(folder / "both.c")
      << export_header(Dqn(CartPole::spec(), {.seed = 1}).policy(), {"p"})
      << export_header(Dqn(CartPole::spec(), {.seed = 2}).policy(), {"p"});
  CHECK_FALSE(succeeds_in(folder, "'" TANDEM_C_COMPILER "' -E both.c >out 2>errors"));
  CHECK(contents(folder / "errors").find("Another policy has the prefix p") != std::string::npos);
}

TEST_CASE("Names stay data in a header", "[export]") {
  std::vector<std::pair<std::string, Space>> fields;
  for (const char* name : {"*/\n#error out\n/*", "a b", "a_b", "A-B", "a_b_3", "?\?/", "line\\",
                           "size", "caf\xC3\xA9 $@", "\xFF"})
    fields.emplace_back(name, Box({1}));
  Policy policy = Es({Dict(fields), Dict(fields)}, {.network = {.hidden = {2}}}).policy();
  policy.set_environment("*/ int main; /*");
  check_export(policy);
  const std::string header = export_header(policy, {"1; */ robot"});
  CHECK(header.find("#define POLICY_1_ROBOT_OBSERVATION_AT_A_B 1 /* \"a b\"") != std::string::npos);
  CHECK(header.find("#include") == std::string::npos);
}

}  // namespace tandem::test
#endif
