#include "support/testing.hpp"

namespace tandem::test {
namespace {

constexpr std::string_view clean_config =
    R"({"algorithm": "dqn", "env": "CartPole-v1", "steps": 100000, "gamma": 0.9,
"network": {"hidden": [8, 4], "activation": "tanh"}, "optimizer": "sgd", "double_q": false, "max_gradient_norm": null})";

std::string as_utf16(std::u16string_view source, std::endian order) {
  std::string bytes;
  for (const char16_t unit : source) {
    for (const int shift : {0, 8})
      bytes += static_cast<char>(unit >> (order == std::endian::little ? shift : 8 - shift));
  }
  return bytes;
}

}  // namespace

TEST_CASE("A config as people save it is the same as a clean one", "[config]") {
  const std::string expected = Config::parse(clean_config).to_json();
  const std::string untidy =
      "// Gr\xF6\xDF"
      "e, \"in Latin-1\r\n{\r\n \"Algorithm\": \"DQN\", # or ppo\r\n "
      "\"ENV\":\xC2\xA0\"cartpole-V1\",\r"
      R"( "steps": 1e5, /* a, "b": */ "gamma": " 0.9", "Backend": "Dense", "device": "CPU",)"
      R"( "network": {"Hidden": ["8", 4.0,], "activation": "Tanh", },)"
      R"( "optimizer": "SGD", "double_q": False, "max_gradient_norm": NULL, // the end)"
      "\n}";
  CHECK(Config::parse(untidy).to_json() == expected);
  CHECK(Config::parse("\xEF\xBB\xBF" + untidy).to_json() == expected);

  const ScratchFolder folder;
  const std::filesystem::path path = folder / "" / u8"mon r\u00E9glage 1.json";
  const std::u16string wide =
      u"// \u00E9\u4E0A\U0001F600\r\n" + std::u16string(clean_config.begin(), clean_config.end());
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    for (const std::u16string& source : {wide, u"\uFEFF" + wide}) {
      std::ofstream(path, std::ios::binary) << as_utf16(source, order);
      CHECK(Config::load(detail::text(path)).to_json() == expected);
    }
  }
  CHECK_REFUSED(
      "unknown algorithm '\xC3\xA9\xE4\xB8\x8A\xF0\x9F\x98\x80'",
      Config::parse(as_utf16(u"{\"algorithm\": \"\u00E9\u4E0A\U0001F600\"}", std::endian::little)));
  CHECK_REFUSED("unknown algorithm 'a,] // #'", Config::parse(R"({"algorithm": "a,] // #"})"));
  CHECK(Config::load("PPO-CartPole").to_json() == Config::load("ppo-cartpole").to_json());
}

TEST_CASE("So are settings", "[config]") {
  CHECK(Config::parse(
            R"({"algorithm": "ppo", "gamma": 0.5})",
            {"\xEF\xBB\xBF" + std::string("ALGORITHM=Dqn"), "env = cartpole-v1\r", "steps=1e5",
             "Gamma=.9", R"(network.Hidden=["8", 4,] // two)", "Network.activation=TANH",
             R"(optimizer="sgd")", "double_q=False", "max_gradient_norm=Null"})
            .to_json() == Config::parse(clean_config).to_json());
}

TEST_CASE("What is ambiguous in a config is refused with the key, the line and the cause",
          "[config]") {
  const auto with = [](const std::string& line) {
    return Config::parse("{\"algorithm\": \"ppo\", /*\r\n*/ \"gamma\": 0.9,\r\n" + line + "}");
  };
  CHECK_REFUSED(R"(the key "gamma" twice, the second time on line 3)", with(R"("gamma": 0.9)"));
  CHECK_REFUSED("'gamma' is given twice, once as 'Gamma'; keep one (line 3)",
                with(R"("Gamma": 0.8)"));
  CHECK_REFUSED("'lambda' on line 3 is 0,95, but a comma in a number is ambiguous",
                with(R"("lambda": 0,95)"));
  CHECK_REFUSED("'steps' on line 3 is 1,000,000, but a comma", with(R"("steps": 1,000,000)"));
  CHECK_REFUSED("thousands separator (line 3)", with(R"("lambda": "0,95")"));
  CHECK_REFUSED("network.hidden[1] is 0, but must be at least 1 and at most 1048576 (line 3)",
                with(R"("network": {"hidden": [1,0]})"));
  CHECK_REFUSED(R"(gamma is "0,9", but a comma)", Config::parse(clean_config, {"gamma=0,9"}));
  CHECK_REFUSED("'beta1' is 0,9, but a comma",
                Config::parse(clean_config, {R"(optimizer={"beta1": 0,9})"}));
  CHECK_REFUSED("lambda is nan", with(R"("lambda": "nan")"));
  CHECK_REFUSED("lambda is inf", with(R"("lambda": Infinity)"));
  CHECK_REFUSED("not valid JSON", with(R"("network": {"hidden": [,]})"));
  CHECK_REFUSED("comment on line 3 that is never closed", with("/* "));
  CHECK_REFUSED("curly quotation mark on line 3", with("\xE2\x80\x9Csteps\xE2\x80\x9D: 1"));
  CHECK_REFUSED("zero byte", Config::parse(std::string(clean_config) + '\0' + "more"));
  CHECK_REFUSED("half a character", Config::parse(as_utf16(u"{}", std::endian::little) + " "));
  CHECK_REFUSED("the config is empty", Config::parse("\xEF\xBB\xBF // nothing\n"));
}

TEST_CASE("Valid JSON means what JSON says", "[config]") {
  const auto with = [](const std::string& members, const std::vector<std::string>& settings = {}) {
    return Config::parse(R"({"algorithm": "ppo", )" + members + "}", settings).to_json();
  };
  const std::string expected = with(R"("steps": 100, "network": {"hidden": [64, 64, 32, 32]})");
  CHECK(with(R"("steps": 100.000, "network": {"hidden": [64,64, 32,32]})") == expected);
  CHECK(with(R"("steps": 1)", {"steps=100.000", "network.hidden=[64,64, 32,32]"}) == expected);
}

TEST_CASE("A simulator's own arguments stay as they were written", "[config]") {
  const auto config_with = [](const std::string& kwargs, const std::vector<std::string>& settings) {
    return Config::parse(
        R"({"algorithm": "es", "env": {"command": ["sim"], "kwargs": )" + kwargs + "}}", settings);
  };
  const auto check_kept = [](const Config& config, const std::string& kwargs) {
    INFO(config.env());
    CHECK(config.env().find(R"("kwargs":)" + kwargs + "}") != std::string::npos);
    CHECK(Config::parse(config.to_json()).env() == config.env());
  };
  for (const auto& [written, kept] : std::map<std::string, std::string>{
           {"inf", "Infinity"},
           {"-inf", "-Infinity"},
           {"nan", "NaN"},
           {"10.000", "10.0"},
           {"1e5", "100000.0"},
           {R"("1.000")", R"("1.000")"},
           {R"("inf")", R"("inf")"},
           {R"("007")", R"("007")"},
           {"18446744073709551615", "18446744073709551615"},
           {"18446744073709551617", "18446744073709551617"},
           {"-9223372036854775809", "-9223372036854775809"},
           {R"([1, true, "a\" NaN", {"nan": [-Infinity, 2.5]}, NaN, "10.000", {}])",
            R"([1,true,"a\" NaN",{"nan":[-Infinity,2.5]},NaN,"10.000",{}])"}}) {
    check_kept(config_with(R"({"g": )" + written + "}", {}), R"({"g":)" + kept + "}");
    check_kept(config_with("{}", {"env.kwargs.g=" + written}), R"({"g":)" + kept + "}");
  }
  check_kept(config_with("{}", {"env.kwargs.g=nan(1)"}), R"x({"g":"nan(1)"})x");
  check_kept(config_with(R"({"m": 1, "M": 1})", {"Env.Kwargs.M=2"}), R"({"m":1,"M":2})");
  CHECK_REFUSED("is not an object", config_with(R"({"m": [1]})", {"env.kwargs.m.0=2"}));
  CHECK_REFUSED("{} gives its defaults", config_with("{}", {"self_play=true"}));
  CHECK_REFUSED("not valid JSON", config_with(R"({"g": 018446744073709551617})", {}));
}

TEST_CASE("A config past a limit is refused by that limit", "[config]") {
  CHECK_REFUSED("over the limit of 1048576 bytes",
                Config::parse(std::string(clean_config) + std::string(1 << 20, ' ')));
  CHECK_REFUSED("over the limit of 1048576 bytes", Config::load("/dev/zero"));
  std::string keys;
  std::string widths;
  std::string path;
  for (int i = 0; i < 5000; ++i) {
    keys += detail::text("\"", i, "\": {},");
    widths += "1,";
    path += "a.";
  }
  CHECK_REFUSED("5000 keys, which is over the limit",
                Config::parse(clean_config, {"network.embedders={" + keys + "}"}));
  CHECK_REFUSED("5000 entries, which is over the limit",
                Config::parse(clean_config, {"network.hidden=[" + widths + "]"}));
  CHECK_REFUSED("nested more than 64", Config::parse(clean_config, {path + "a=1"}));
}

}  // namespace tandem::test
