// Loader PLUGIN C_LIBRARY loads each, trains in the background and unloads it, 20 times.

#include <dlfcn.h>
#include <tandem/c.h>

#include <array>
#include <iostream>
#include <stdexcept>
#include <thread>

#include "support/process.hpp"

namespace {

using namespace tandem::test;

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

template <class Function>
Function* symbol(void* library, const char* name) {
  void* found = dlsym(library, name);
  require(found != nullptr, name);
  return reinterpret_cast<Function*>(found);
}

#define CALL(name, ...) symbol<decltype(name)>(library, #name)(__VA_ARGS__)

/// Every other time, only the plug-in's static destructors stop its learner.
void use_plugin(void* library, int round) {
  symbol<void()>(library, "plugin_train")();
  if (round % 2 == 0) symbol<void()>(library, "plugin_stop")();
}

void use_c_library(void* library, int /*round*/) {
  tandem_agent* agent = nullptr;
  require(CALL(tandem_agent_create, "{", nullptr, &agent) == TANDEM_BAD_INPUT,
          "a bad config passed");
  CALL(tandem_agent_create, R"({"algorithm": "dqn", "env": "CartPole-v1"})", nullptr, &agent);
  require(CALL(tandem_agent_start_background, agent) == TANDEM_OK, "no learner started");
  const std::array<float, 4> seen{};
  for (std::int64_t updates = 0; updates == 0;
       CALL(tandem_agent_counts, agent, nullptr, &updates)) {
    float action = 0;
    CALL(tandem_agent_act, agent, 0, seen.data(), 4, nullptr, 0, &action, 1);
    require(CALL(tandem_agent_observe, agent, 0, 1, seen.data(), 4, nullptr, 0, 0, 0) == TANDEM_OK,
            "no step");
  }
  CALL(tandem_agent_destroy, agent);
}

void cycle(const char* path, void (*use)(void*, int)) {
  const std::int64_t threads = thread_count();
  std::int64_t warm = 0;
  for (int round = 0; round < 20; ++round) {
    void* library = dlopen(path, RTLD_NOW);
    if (library == nullptr) throw std::runtime_error(dlerror());
    use(library, round);
    dlclose(library);
    require(dlopen(path, RTLD_NOW | RTLD_NOLOAD) == nullptr, "the library stayed loaded");
    // The kernel lists a thread for a moment after it has been joined.
    for (int wait = 0; wait < 500 && thread_count() > threads; ++wait)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    require(thread_count() <= threads, "a thread survived");
    if (round == 4) warm = heap_bytes();
  }
  std::cout << path << ": the heap grew by " << heap_bytes() - warm
            << " bytes in the last 15 rounds\n";
  require(heap_bytes() - warm < 100'000, "memory is not flat");
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 3, "usage: loader PLUGIN C_LIBRARY");
  std::thread([] {}).join();  // A sanitizer starts a thread of its own with the first.
  cycle(argv[1], use_plugin);
  cycle(argv[2], use_c_library);
}
