#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <utility>
#include <vector>

namespace tandem::detail {

/// A queue of fixed capacity between threads. Waiting sleeps, with no time-out. Items are swapped
/// in and out, so that their memory goes round instead of being allocated.
template <class T>
class BoundedQueue {
 public:
  explicit BoundedQueue(std::size_t capacity) : ring_(capacity) {}

  /// Waits for room, and leaves a used item in `item`. False once the queue is closed.
  bool push(T& item) {
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, [&] { return closed_ || size_ < ring_.size(); });
    if (closed_) return false;
    std::swap(ring_[(first_ + size_++) % ring_.size()], item);
    lock.unlock();
    has_item_.notify_one();
    return true;
  }

  /// Waits for an item. Once the queue is closed it throws the reason, or returns false.
  bool pop(T& item) {
    std::unique_lock lock(mutex_);
    has_item_.wait(lock, [&] { return closed_ || size_ > 0; });
    if (reason_) std::rethrow_exception(reason_);
    if (closed_) return false;
    std::swap(ring_[first_], item);
    first_ = (first_ + 1) % ring_.size();
    --size_;
    lock.unlock();
    has_room_.notify_one();
    return true;
  }

  /// Wakes everyone. The first reason given is kept.
  void close(std::exception_ptr reason = nullptr) {
    {
      const std::scoped_lock lock(mutex_);
      closed_ = true;
      if (!reason_) reason_ = std::move(reason);
    }
    has_room_.notify_all();
    has_item_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_item_;
  std::vector<T> ring_;
  std::size_t first_ = 0;
  std::size_t size_ = 0;
  bool closed_ = false;
  std::exception_ptr reason_;
};

}  // namespace tandem::detail
