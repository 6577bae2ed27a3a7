#include "tandem/mpi.hpp"

#include <algorithm>
#include <list>
#include <numeric>
#include <thread>
#include <utility>

#include "distributed/transport.hpp"
#include "platform/spin_policy.hpp"
#include "tandem/core/detail/text.hpp"

namespace tandem {
namespace detail {
namespace {

using namespace std::chrono_literals;

bool is_complete(MPI_Request& request) {
  int complete = 0;
  MPI_Test(&request, &complete, MPI_STATUS_IGNORE);
  return complete != 0;
}

int count_of(std::size_t size) {
  if (!std::in_range<int>(size))
    throw Error(text("a message of ", size, " values is over MPI's limit"));
  return static_cast<int>(size);
}

/// MPI's own errors end the job, so no call's status is looked at.
class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(MPI_Comm given) {
    int started = 0;
    int ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (ended != 0)
      refuse(
          "MPI has been finalised, and cannot start again; keep one Mpi alive, or initialise MPI "
          "yourself");
    if (given == MPI_COMM_NULL)
      refuse("the communicator is MPI_COMM_NULL; only its members can make an Mpi");
    owns_mpi_ = started == 0;
    if (int level = 0; owns_mpi_) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
    complete([&](MPI_Request* request) { MPI_Comm_idup(given, &ranks_, request); });
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
  }
  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;
  ~MpiTransport() override {
    int ended = 0;
    MPI_Finalized(&ended);
    if (ended != 0) return;
    MPI_Comm_free(&ranks_);
    if (owns_mpi_) MPI_Finalize();
  }

  Index rank() const override { return rank_; }
  Index size() const override { return size_; }
  bool allows_this_thread(bool among_others) const override {
    int level = MPI_THREAD_SINGLE;
    int is_main = 0;
    MPI_Query_thread(&level);
    MPI_Is_thread_main(&is_main);
    return level >= (is_main == 0   ? MPI_THREAD_SERIALIZED
                     : among_others ? MPI_THREAD_FUNNELED
                                    : MPI_THREAD_SINGLE);
  }

  void all_reduce(std::span<double> values) override { sum_as(values, MPI_DOUBLE); }
  void all_reduce(std::span<float> values) override { sum_as(values, MPI_FLOAT); }

  void broadcast(std::span<std::byte> bytes, Index from) override {
    complete([&](MPI_Request* request) {
      MPI_Ibcast(bytes.data(), count_of(bytes.size()), MPI_BYTE, static_cast<int>(from), ranks_,
                 request);
    });
  }

  std::vector<Bytes> gather(std::span<const std::byte> bytes) override {
    const int own = count_of(bytes.size());
    std::vector<int> sizes(rank_ == 0 ? size_ : 0);
    complete([&](MPI_Request* request) {
      MPI_Igather(&own, 1, MPI_INT, sizes.data(), 1, MPI_INT, 0, ranks_, request);
    });
    Bytes joined(count_of(std::accumulate(sizes.begin(), sizes.end(), std::size_t{0})));
    std::vector<int> starts(sizes.size());
    std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), 0);
    complete([&](MPI_Request* request) {
      MPI_Igatherv(bytes.data(), own, MPI_BYTE, joined.data(), sizes.data(), starts.data(),
                   MPI_BYTE, 0, ranks_, request);
    });
    std::vector<Bytes> parts(sizes.size());
    for (std::size_t i = 0; i < parts.size(); ++i)
      parts[i].assign(joined.begin() + starts[i], joined.begin() + starts[i] + sizes[i]);
    return parts;
  }

  void send(Index to, std::shared_ptr<const Bytes> bytes) override {
    const int count = count_of(bytes->size());
    forget_sent();
    Outgoing& added = outgoing_.emplace_back(Outgoing{std::move(bytes)});
    MPI_Isend(added.bytes->data(), count, MPI_BYTE, static_cast<int>(to), 0, ranks_,
              &added.request);
  }

  std::optional<Message> receive(Patience patience) override {
    std::optional<Message> message;
    wait_until([&] { return (message = take_arrived()).has_value(); }, patience);
    return message;
  }

  void flush() override {
    wait_until([&] {
      forget_sent();
      return outgoing_.empty();
    });
  }

 private:
  struct Outgoing {
    std::shared_ptr<const Bytes> bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };
  struct Incoming {
    Message message;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  /// MPI's own waits spin. This gives way for a moment and then sleeps, for an eighth of what it
  /// has waited so far, up to a limit.
  template <class Done>
  void wait_until(const Done& look, Patience patience = Patience::max()) {
    // A look moves an operation on by one stage, and the next may be ready too.
    const auto done = [&] {
      for (int stage = 0; stage < 4; ++stage) {
        if (look()) return true;
      }
      return false;
    };
    using Clock = std::chrono::steady_clock;
    if (look() || patience <= Patience::zero() || done()) return;
    const Clock::time_point start = Clock::now();
    const Clock::duration awake = spin_.begin() ? 50us : 0us;
    Clock::duration waited{};
    do {
      if (waited < awake) {
        std::this_thread::yield();
      } else {
        std::this_thread::sleep_for(
            std::clamp<Clock::duration>(waited / 8, 1us, waited < 1s ? 2ms : 10ms));
      }
      waited = Clock::now() - start;
    } while (!done() && waited < patience);
    spin_.end(waited < 1ms);
  }

  /// `start` begins one operation on the request that it is given.
  template <class Start>
  void complete(const Start& start) {
    MPI_Request request = MPI_REQUEST_NULL;
    start(&request);
    wait_until([&] { return is_complete(request); });
  }

  template <class T>
  void sum_as(std::span<T> values, MPI_Datatype type) {
    complete([&](MPI_Request* request) {
      MPI_Iallreduce(MPI_IN_PLACE, values.data(), count_of(values.size()), type, MPI_SUM, ranks_,
                     request);
    });
  }

  /// Only from the front, so that a send costs the same however many ranks there are.
  void forget_sent() {
    while (!outgoing_.empty() && is_complete(outgoing_.front().request)) outgoing_.pop_front();
  }

  /// A long message moves only while its sender is in MPI, so none is waited for by itself.
  std::optional<Message> take_arrived() {
    while (true) {
      for (auto next = incoming_.begin(); next != incoming_.end(); ++next) {
        const auto earlier = [&](const Incoming& other) {
          return other.message.from == next->message.from;
        };
        if (!is_complete(next->request) || std::any_of(incoming_.begin(), next, earlier)) continue;
        Message message = std::move(next->message);
        incoming_.erase(next);
        return message;
      }
      int count = 0;
      MPI_Message handle = MPI_MESSAGE_NULL;
      MPI_Status status;
      MPI_Improbe(MPI_ANY_SOURCE, 0, ranks_, &count, &handle, &status);
      if (count == 0) return std::nullopt;
      MPI_Get_count(&status, MPI_BYTE, &count);
      Incoming& added = incoming_.emplace_back(Incoming{{status.MPI_SOURCE, Bytes(count)}});
      MPI_Imrecv(added.message.bytes.data(), count, MPI_BYTE, &handle, &added.request);
    }
  }

  SpinPolicy spin_;
  bool owns_mpi_ = false;
  MPI_Comm ranks_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  std::list<Outgoing> outgoing_;
  std::list<Incoming> incoming_;
};

}  // namespace
}  // namespace detail

Mpi::Mpi(MPI_Comm communicator) : Ranks(std::make_unique<detail::MpiTransport>(communicator)) {}

}  // namespace tandem
