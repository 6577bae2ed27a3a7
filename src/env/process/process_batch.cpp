#include "env/process/process_batch.hpp"

#include <cmath>
#include <cstring>
#include <deque>

#include "env/process/pipe_channel.hpp"
#include "io/files.hpp"
#include "io/spaces_json.hpp"

namespace tandem::detail {
namespace {

constexpr int protocol_version = 1;

using Request = PipeChannel::Request;

/// What a program says in its first reply.
struct Introduction {
  EnvironmentSpec spec{};
  /// The numbers that follow each step, in order, and whether each is summed.
  std::vector<std::pair<std::string, bool>> info{};

  bool operator==(const Introduction&) const = default;
};

Introduction read_introduction(std::string_view reply, std::optional<Channels> channels) {
  Json document = parse_json(reply, "its first reply");
  Introduction made;
  if (document.is_object() && document.contains("info")) {
    if (!document["info"].is_object()) refuse(R"(its 'info' must be like {"success": "last"})");
    for (const auto& item : document["info"].items()) {
      if (item.value() != "sum" && item.value() != "last")
        refuse("its info '", item.key(), R"(' must be "sum" or "last")");
      made.info.emplace_back(item.key(), item.value() == "sum");
    }
    document.erase("info");
  }
  made.spec = read_spaces(document);
  if (channels) made.spec.observation = made.spec.observation.with_channels(*channels);
  return made;
}

class ProcessBatch final : public EnvironmentBatch {
 public:
  ProcessBatch(const PipeProgram& program, const BatchRequest& request)
      : timeout_(program.options.timeout),
        size_(request.size),
        each_(program.options.exclusive ? 1 : size_) {
    if (size_ > 1 && program.options.exclusive == ProcessOptions::Exclusive::machine)
      refuse("env.exclusive is 'machine', so there cannot be ", size_, " copies");
    for (Index first = 0; first < size_; first += each_) {
      channels_.emplace_back(program.start(), program.name, request.warn)
          .send(Request::start, bytes_of(dump_json(greeting_of(program, request, first, each_))),
                program.preamble);
    }
    for (PipeChannel& channel : channels_) introduce(channel, program.options);
    reported_.resize(size_, std::ssize(about_.info));
  }

  EnvironmentSpec spec() const override { return about_.spec; }
  Index size() const override { return size_; }

  void reset(Index index, std::uint64_t seed, const StepBuffers& out) override {
    const std::array<std::uint64_t, 2> request{static_cast<std::uint64_t>(index % each_), seed};
    channel_of(index).send(Request::reset, std::as_bytes(std::span(request)));
    await_numbers(channel_of(index), Request::reset,
                  out.observations.columns() + out.masks.columns());
    take(out.observations.row(index));
    take(out.masks.row(index));
  }

  /// Several processes all get their requests before the first reply is awaited.
  void step(ConstMatrixView actions, const StepBuffers& out) override {
    for (Index first = 0; first < size_; first += each_) {
      actions_.assign(actions.row_range(first, each_));
      channel_of(first).send(Request::step, std::as_bytes(actions_.flat()));
    }
    for (Index first = 0; first < size_; first += each_) {
      await_numbers(
          channel_of(first), Request::step,
          each_ * (out.observations.columns() + out.masks.columns() + 3 + reported_.columns()));
      for (const MatrixView rows : {out.observations, out.masks}) {
        for (Index i = first; i < first + each_; ++i) take(rows.row(i));
      }
      take(out.rewards.subspan(first, each_));
      take_flags("terminated", out.terminated.subspan(first, each_));
      take_flags("truncated", out.truncated.subspan(first, each_));
      take(reported_.flat().subspan(first * reported_.columns(), each_ * reported_.columns()));
    }
  }

  void report_info(std::span<EpisodeInfo> episodes) override {
    for (Index column = 0; column < reported_.columns(); ++column) {
      const auto& [name, summed] = about_.info[column];
      for (Index i = 0; i < size_; ++i) {
        const float value = reported_(i, column);
        if (std::isnan(value)) continue;  // This step has none.
        summed ? episodes[i].sum(name, value) : episodes[i].last(name, value);
      }
    }
  }

  void set_parameters(Index index, const Metrics& values) override {
    Json named = Json::object();
    for (const auto& [name, value] : values) {
      const bool whole = value == std::floor(value) && std::abs(value) < 0x1p53;
      named[name] = whole ? Json(std::llround(value)) : Json(value);
    }
    channel_of(index).send(Request::parameters,
                           bytes_of(dump_json({{"copy", index % each_}, {"values", named}})));
    channel_of(index).await(timeout_);
  }

  bool draw_frame(Index index, Canvas& canvas) override {
    return draw_through(channel_of(index), index % each_, canvas, timeout_);
  }

 private:
  const std::string& name() const { return channels_.front().name(); }
  PipeChannel& channel_of(Index index) { return channels_[index / each_]; }

  void introduce(PipeChannel& channel, const ProcessOptions& options) {
    const std::string_view reply =
        channel.await(options.startup_timeout ? options.startup_timeout : timeout_);
    Introduction own;
    try {
      own = read_introduction(reply, options.channels);
    } catch (const InputError& error) {
      refuse(name(), " has spaces that cannot be used: ", error.what());
    }
    if (&channel == &channels_.front()) about_ = own;
    if (own != about_) refuse(name(), " has other spaces or other info in another process");
  }

  void await_numbers(PipeChannel& channel, Request request, Index numbers) {
    reply_ = channel.await(timeout_);
    if (reply_.size() == numbers * sizeof(float)) return;
    const bool stepped = request == Request::step;
    refuse(name(), " answered a ", name_of(request),
           " with a wrong shape: ", static_cast<double>(reply_.size()) / sizeof(float),
           " float32 values, where ", numbers, " are due for ", stepped ? each_ : 1,
           " of the observation ", describe(about_.spec.observation),
           about_.spec.masked ? " with masks" : "", stepped ? ", with rewards and flags" : "",
           stepped && !about_.info.empty() ? " and info" : "");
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
        refuse(name(), " sent ", value, " for '", what, "', which must be 0 or 1");
      flag = value == 1 ? 1 : 0;
    }
  }

  std::optional<double> timeout_;
  Index size_;
  Index each_;  // The copies in one process.
  std::deque<PipeChannel> channels_;
  Introduction about_;
  Matrix actions_;
  Matrix reported_;         // By the latest step.
  std::string_view reply_;  // What is left of it.
};

}  // namespace

Json greeting_of(const PipeProgram& program, const BatchRequest& request, Index offset,
                 Index copies) {
  const EnvironmentContext context = request.context(offset, copies);
  Json greeting{{"protocol", protocol_version},
                {"copies", copies},
                {"kwargs", parse_json(request.kwargs, "kwargs")},
                {"index", context.index},
                {"seed", context.seed >> 33U},  // Many JSON readers refuse a greater integer.
                {"evaluation", context.evaluation},
                {"drawing", context.drawing}};
  if (program.options.channels) greeting["channels"] = name_of(*program.options.channels);
  greeting.update(program.greeting);
  return greeting;
}

bool draw_through(PipeChannel& channel, Index index, Canvas& canvas,
                  std::optional<double> timeout) {
  struct {
    std::uint32_t width;
    std::uint32_t height;
    float step_seconds;
  } head{};
  const auto copy = static_cast<std::uint64_t>(index);
  channel.send(Request::draw, std::as_bytes(std::span(&copy, 1)));
  const std::string_view reply = channel.await(timeout);
  if (reply.empty()) return false;
  std::memcpy(&head, reply.data(), std::min(sizeof(head), reply.size()));
  canvas.start({.width = head.width, .height = head.height, .step_seconds = head.step_seconds});
  if (reply.size() != sizeof(head) + canvas.pixels().size())
    refuse(channel.name(), " answered a draw with ", reply.size(), " bytes, where ",
           sizeof(head) + canvas.pixels().size(), " are due for ", head.width, "x", head.height);
  std::ranges::copy(reply.substr(sizeof(head)), canvas.pixels().begin());
  return true;
}

std::unique_ptr<EnvironmentBatch> process_batch(const PipeProgram& program,
                                                const BatchRequest& request) {
  return std::make_unique<ProcessBatch>(program, request);
}

}  // namespace tandem::detail
