#include "rollout/environment_pool.hpp"
#include "rollout/parallel_steps.hpp"

namespace tandem::detail {
namespace {

class ParallelBatch final : public EnvironmentBatch {
 public:
  ParallelBatch(const std::vector<EnvironmentBatch*>& batches, ThreadPool& threads)
      : steps_(threads) {
    for (EnvironmentBatch* batch : batches) {
      parts_.push_back({batch, size_, batch->size()});
      size_ += batch->size();
    }
  }

  EnvironmentSpec spec() const override { return parts_.front().batch->spec(); }
  Index size() const override { return size_; }

  void reset(Index index, std::uint64_t seed, const StepBuffers& out) override {
    const Part& part = part_of(index);
    part.batch->reset(index - part.first, seed, part.of(out));
  }

  std::optional<std::vector<std::byte>> save_state(Index index) override {
    return part_of(index).batch->save_state(index - part_of(index).first);
  }

  void load_state(Index index, std::span<const std::byte> state) override {
    part_of(index).batch->load_state(index - part_of(index).first, state);
  }

  void report_info(std::span<EpisodeInfo> episodes) override {
    for (const Part& part : parts_)
      part.batch->report_info(episodes.subspan(part.first, part.size));
  }

  void set_parameters(Index index, const Metrics& values) override {
    part_of(index).batch->set_parameters(index - part_of(index).first, values);
  }

  void step(ConstMatrixView actions, const StepBuffers& out) override {
    steps_.run(std::ssize(parts_), [&](Index index) {
      const Part& part = parts_[index];
      part.batch->step(actions.row_range(part.first, part.size), part.of(out));
    });
  }

 private:
  struct Part {
    EnvironmentBatch* batch = nullptr;
    Index first = 0;
    Index size = 0;

    StepBuffers of(const StepBuffers& all) const {
      return {all.observations.row_range(first, size), all.masks.row_range(first, size),
              all.rewards.subspan(first, size), all.terminated.subspan(first, size),
              all.truncated.subspan(first, size)};
    }
  };

  const Part& part_of(Index index) const {
    return *std::prev(std::ranges::upper_bound(parts_, index, {}, &Part::first));
  }

  ParallelSteps steps_;
  std::vector<Part> parts_;
  Index size_ = 0;
};

}  // namespace

std::unique_ptr<EnvironmentBatch> parallel_batch(const std::vector<EnvironmentBatch*>& batches,
                                                 ThreadPool& threads) {
  return std::make_unique<ParallelBatch>(batches, threads);
}

}  // namespace tandem::detail
