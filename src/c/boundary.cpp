#include "c/boundary.hpp"

#include <array>

namespace tandem::detail {
namespace {

// Not a string: a thread-local with a destructor would keep the library from being unloaded.
thread_local std::array<char, 2048> last_error{};

}  // namespace

tandem_status fail(tandem_status status, std::string_view message) noexcept {
  std::size_t length = std::min(message.size(), last_error.size() - 1);
  // A cut falls between two UTF-8 characters.
  while (length > 0 && length < message.size() &&
         (static_cast<unsigned char>(message[length]) & 0xC0U) == 0x80U)
    --length;
  *std::copy_n(message.begin(), length, last_error.begin()) = '\0';
  return status;
}

tandem_status fail() noexcept {
  try {
    throw;
  } catch (const InputError& error) {
    return fail(TANDEM_BAD_INPUT, error.what());
  } catch (const DivergenceError& error) {
    return fail(TANDEM_DIVERGED, error.what());
  } catch (const std::bad_alloc&) {
    return fail(TANDEM_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return fail(TANDEM_FAILED, error.what());
  } catch (...) {
    return fail(TANDEM_FAILED, "something threw an exception of an unknown type");
  }
}

void store_sizes(const EnvironmentSpec& spec, size_t* observation, size_t* action, size_t* mask) {
  store(observation, spec.observation.size());
  store(action, spec.action.size());
  store(mask, spec.mask_size());
}

}  // namespace tandem::detail

const char* tandem_version() { return TANDEM_VERSION; }
const char* tandem_last_error() { return tandem::detail::last_error.data(); }
