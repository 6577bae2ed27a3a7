#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "run/feed.hpp"

namespace tandem::detail {
namespace {

class ParallelBatch final : public EnvironmentBatch {
 public:
  explicit ParallelBatch(const std::vector<EnvironmentBatch*>& batches) {
    for (EnvironmentBatch* batch : batches) {
      parts_.push_back({batch, size_, batch->size()});
      size_ += batch->size();
    }
  }

  ~ParallelBatch() override {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    started_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  void start() {
    for (std::size_t i = 1; i < parts_.size(); ++i)
      threads_.emplace_back([this, i] { serve(parts_[i]); });
  }

  EnvironmentSpec spec() const override { return parts_.front().batch->spec(); }
  Index size() const override { return size_; }

  void reset(Index index, std::uint64_t seed, const StepBuffers& out) override {
    for (const Part& part : parts_) {
      if (index >= part.first && index < part.first + part.size)
        part.batch->reset(index - part.first, seed, part.of(out));
    }
  }

  void step(ConstMatrixView actions, const StepBuffers& out) override {
    {
      const std::scoped_lock lock(mutex_);
      actions_ = actions;
      out_ = out;
      busy_ = threads_.size();
      ++round_;
    }
    started_.notify_all();
    step_part(parts_.front());
    std::unique_lock lock(mutex_);
    finished_.wait(lock, [&] { return busy_ == 0; });
    for (Part& part : parts_) {
      if (part.error) std::rethrow_exception(std::exchange(part.error, nullptr));
    }
  }

 private:
  struct Part {
    EnvironmentBatch* batch = nullptr;
    Index first = 0;
    Index size = 0;
    std::exception_ptr error{};

    StepBuffers of(const StepBuffers& all) const {
      return {all.observations.row_range(first, size), all.masks.row_range(first, size),
              all.rewards.subspan(first, size), all.terminated.subspan(first, size),
              all.truncated.subspan(first, size)};
    }
  };

  void step_part(Part& part) {
    try {
      part.batch->step(actions_.row_range(part.first, part.size), part.of(out_));
    } catch (...) {
      part.error = std::current_exception();
    }
  }

  void serve(Part& part) {
    std::unique_lock lock(mutex_);
    for (std::uint64_t served = 0;; ++served) {
      started_.wait(lock, [&] { return stopping_ || round_ > served; });
      if (stopping_) return;
      lock.unlock();
      step_part(part);
      lock.lock();
      if (--busy_ == 0) finished_.notify_one();
    }
  }

  std::vector<Part> parts_;
  Index size_ = 0;
  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable finished_;
  ConstMatrixView actions_;
  StepBuffers out_;
  std::uint64_t round_ = 0;
  std::size_t busy_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace

std::unique_ptr<EnvironmentBatch> parallel_batch(const std::vector<EnvironmentBatch*>& batches) {
  auto batch = std::make_unique<ParallelBatch>(batches);
  batch->start();
  return batch;
}

}  // namespace tandem::detail
