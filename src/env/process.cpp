#include "tandem/env/process.hpp"

#include <cstring>

#include "env/pipe_channel.hpp"
#include "env/process_batch.hpp"
#include "io/embedded.hpp"
#include "io/files.hpp"
#include "io/spaces_json.hpp"
#include "platform/system.hpp"

namespace tandem {
namespace detail {
namespace {

constexpr int protocol_version = 1;

/// A JSON object of any members, which a struct holds as text.
struct FreeObject {
  std::string& written;

  void fields(Fields& table) const {
    if (auto* reader = dynamic_cast<JsonReader*>(&visitor_of(table)))
      written = dump_json(reader->take_whole());
    const Json object = parse_json(written, "kwargs");
    if (!object.is_object()) table.refuse("must be a JSON object, {...}");
    if (auto* writer = dynamic_cast<JsonWriter*>(&visitor_of(table))) writer->put(object);
  }
};

class ProcessBatch final : public EnvironmentBatch {
 public:
  ProcessBatch(std::unique_ptr<ChildProcess> child, std::string name, const ProcessOptions& options,
               Index size)
      : channel_(std::move(child), std::move(name)), timeout_(options.timeout), size_(size) {
    const std::string greeting = dump_json({{"protocol", protocol_version},
                                            {"copies", size},
                                            {"kwargs", parse_json(options.kwargs, "kwargs")}});
    const std::string_view spaces =
        channel_.ask(Request::start, bytes_of(greeting),
                     options.startup_timeout ? options.startup_timeout : timeout_);
    try {
      spec_ = read_spaces(parse_json(spaces, "its first reply"));
    } catch (const InputError& error) {
      refuse(channel_.name(), " has spaces that cannot be used: ", error.what());
    }
  }

  EnvironmentSpec spec() const override { return spec_; }
  Index size() const override { return size_; }

  void reset(Index index, std::uint64_t seed, const StepBuffers& out) override {
    const std::array<std::uint64_t, 2> request{static_cast<std::uint64_t>(index), seed};
    ask(Request::reset, std::as_bytes(std::span(request)),
        out.observations.columns() + out.masks.columns());
    take(out.observations.row(index));
    take(out.masks.row(index));
  }

  void step(ConstMatrixView actions, const StepBuffers& out) override {
    actions_.assign(actions);
    ask(Request::step, std::as_bytes(actions_.flat()),
        size_ * (out.observations.columns() + out.masks.columns() + 3));
    for (const MatrixView rows : {out.observations, out.masks}) {
      for (Index i = 0; i < size_; ++i) take(rows.row(i));
    }
    take(out.rewards);
    take_flags("terminated", out.terminated);
    take_flags("truncated", out.truncated);
  }

 private:
  using Request = PipeChannel::Request;

  void ask(Request request, std::span<const std::byte> payload, Index numbers) {
    reply_ = channel_.ask(request, payload, timeout_);
    if (reply_.size() == numbers * sizeof(float)) return;
    refuse(channel_.name(), " answered a ", name_of(request),
           " with a wrong shape: ", static_cast<double>(reply_.size()) / sizeof(float),
           " float32 values, where ", numbers, " are due for ",
           request == Request::step ? size_ : 1, " of the observation ",
           describe(spec_.observation), spec_.masked ? " with masks" : "",
           request == Request::step ? ", with rewards and flags" : "");
  }

  void take(std::span<float> out) {
    if (!out.empty()) std::memcpy(out.data(), reply_.data(), out.size_bytes());
    reply_.remove_prefix(out.size_bytes());
  }

  void take_flags(std::string_view what, std::span<std::uint8_t> flags) {
    for (std::uint8_t& flag : flags) {
      float value = 0;
      take({&value, 1});
      if (value != 0 && value != 1)
        refuse(channel_.name(), " sent ", value, " for '", what, "', which must be 0 or 1");
      flag = value == 1 ? 1 : 0;
    }
  }

  PipeChannel channel_;
  std::optional<double> timeout_;
  Index size_;
  EnvironmentSpec spec_;
  Matrix actions_;
  std::string_view reply_;  // What is left of it.
};

}  // namespace

std::unique_ptr<EnvironmentBatch> process_batch(std::unique_ptr<ChildProcess> child,
                                                std::string name, const ProcessOptions& options,
                                                Index size) {
  return std::make_unique<ProcessBatch>(std::move(child), std::move(name), options, size);
}

}  // namespace detail

void ProcessOptions::fields(Fields& table) {
  constexpr Range a_timeout{.low = 0, .high = 1e9, .includes_high = true};
  detail::FreeObject object{kwargs};
  table.add("kwargs", object,
            "Any keys, for the program. Gymnasium takes them as keyword arguments.");
  table.add("timeout", timeout, "The seconds that it may take over one answer. Unset: any number.",
            a_timeout);
  table.add("startup_timeout", startup_timeout, "The same for its start. Unset: timeout.",
            a_timeout);
}

BatchFactory process_environment(std::vector<std::string> command, const ProcessOptions& options) {
  if (command.empty() || command.front().empty())
    detail::refuse("the environment's command needs a program");
  return [command = std::move(command), options = detail::validated(options)](Index size) {
    return detail::process_batch(detail::ChildProcess::start(command),
                                 "the environment " + command.front(), options, size);
  };
}

BatchFactory gym_environment(const std::string& id, const ProcessOptions& options) {
  if (id.empty()) detail::refuse("a Gymnasium environment needs its id, as in gym:Hopper-v5");
  return [id, options = detail::validated(options)](Index size) {
    const std::string chosen = detail::environment_variable("TANDEM_PYTHON");
    const std::vector<std::string> command{
        chosen.empty() ? "python3" : chosen, "-c",
        std::string(detail::embedded_files().at("src/env/gym_adapter.py")), id};
    try {
      return detail::process_batch(detail::ChildProcess::start(command),
                                   "the environment gym:" + id, options, size);
    } catch (const detail::StartError& error) {
      detail::refuse(error.what(), "; set TANDEM_PYTHON to a Python that has Gymnasium");
    }
  };
}

}  // namespace tandem
