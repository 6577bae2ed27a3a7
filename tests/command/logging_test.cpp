// This program links the system's spdlog, as a host would, beside the copy inside run_command.

#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include "support/testing.hpp"
#include "tandem/spdlog.hpp"

namespace tandem::test {
namespace {

std::shared_ptr<spdlog::logger> logger_into(std::ostream& out) {
  auto logger = std::make_shared<spdlog::logger>(
      "host", std::make_shared<spdlog::sinks::ostream_sink_mt>(out));
  logger->set_pattern("%l %v");
  return logger;
}

}  // namespace

TEST_CASE("The spdlog adapter passes each message on at its level, as plain text", "[command]") {
  std::ostringstream out;
  const auto logger = logger_into(out);
  const LogSink sink = spdlog_sink(logger);
  sink(LogLevel::info, "{} stays");
  sink(LogLevel::warning, "second");
  logger->set_level(spdlog::level::err);
  sink(LogLevel::warning, "hidden");
  sink(LogLevel::error, "third");
  CHECK(out.str() == "info {} stays\nwarning second\nerror third\n");
  CHECK_REFUSED("null pointer", spdlog_sink(nullptr));
}

TEST_CASE("A run logs to the host's spdlog logger", "[command]") {
  std::ostringstream out;
  CartPole environment;
  Ppo agent(environment.spec());
  agent.set_log(spdlog_sink(logger_into(out)));
  train(agent, environment, {.steps = 10});
  CHECK(out.str().starts_with(
      "info trained for 10 steps and 0 updates\nwarning nothing was learned"));
}

TEST_CASE("run_command writes train.log, and leaves the host's default logger alone", "[command]") {
  std::ostringstream out;
  const auto previous = spdlog::default_logger();
  const auto own = logger_into(out);
  spdlog::set_default_logger(own);
  const ScratchFolder folder;
  const std::string run = (folder / "run").string();
  const std::array arguments{"own",   "train",     "ppo-cartpole", "--steps", "300",
                             "--out", run.c_str(), "--log-level",  "off"};
  CHECK(run_command(arguments.size(), arguments.data()) == 0);
  CHECK(contents(folder / "run/train.log").find("[info] Training ppo on CartPole-v1") !=
        std::string::npos);
  CHECK((spdlog::default_logger() == own && own->level() == spdlog::level::info &&
         out.str().empty()));
  spdlog::set_default_logger(previous);
}

}  // namespace tandem::test
