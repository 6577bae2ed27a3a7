#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "distributed/wire.hpp"
#include "io/json.hpp"
#include "tandem/core/detail/communicator.hpp"

namespace tandem::detail {

/// An exception, on its way to other ranks.
struct RankFailure {
  /// The exception that is being handled.
  static RankFailure current();
  /// Throws it again, with the same type if that is one of Tandem's.
  [[noreturn]] void raise(Index rank) const;
  void persist(Archive& archive);

  enum class Type : std::uint8_t { other, input, divergence };
  Type type = Type::other;
  std::string message{};
};

/// The ranks of a run, which fail together. MPI cannot cancel a collective call, so each one here
/// starts with a *status all-reduce* of one fixed size. A rank that has failed joins the next
/// status all-reduce, whichever call that belongs to, and the other ranks then throw its error.
class ProcessGroup final : public Communicator {
 public:
  explicit ProcessGroup(std::unique_ptr<Transport> transport) : transport_(std::move(transport)) {}

  Index rank() const override { return transport_->rank(); }
  Index size() const override { return transport_->size(); }

  /// Every rank runs `work`, and it either returns or throws on all. Calls may be nested.
  void together(const std::function<void()>& work);

  /// Up to six numbers travel with the status all-reduce itself.
  void all_reduce(std::span<double> values) override;
  void all_reduce(std::span<float> values) override;
  /// Rank 0's `persist` saves, and the others' load.
  void broadcast(const std::function<void(Archive&)>& persist);
  std::vector<Bytes> gather(std::span<const std::byte> bytes);
  /// Refuses a description that is not rank 0's, naming a difference.
  void require_same(const Json& description);

  /// For messages between two ranks, all of which have to arrive before the next status all-reduce.
  Transport& transport() { return *transport_; }

  /// Each status all-reduce also shows whether any rank's `interrupt` is set, so that all stop at
  /// one place.
  void watch(const std::atomic<bool>* interrupt) {
    interrupt_ = interrupt;
    interrupted_ = false;
  }
  void stop_watching() { interrupt_ = nullptr; }
  bool interrupted_here() const { return interrupt_ != nullptr && *interrupt_; }
  std::atomic<bool>& interrupted() { return interrupted_; }

 private:
  /// Returns whether any rank has failed.
  bool reduce_status(std::span<double> values, bool failed);
  void check_status(std::span<double> values = {});
  /// A collective call. Returns the lowest rank that has failed, and its failure.
  std::pair<Index, RankFailure> exchange(std::optional<RankFailure> own);

  std::unique_ptr<Transport> transport_;
  const std::atomic<bool>* interrupt_ = nullptr;
  std::atomic<bool> interrupted_ = false;
  int depth_ = 0;
  bool failure_shared_ = false;  // Whether all ranks know of the failure that is unwinding.
};

}  // namespace tandem::detail
