// A program that only runs a policy. It is built without exceptions and without RTTI.
//
//     example_run_policy cartpole.safetensors

#include <array>
#include <cstdio>
#include <tandem/policy.hpp>

namespace {

int fail(const std::string& error) {
  static_cast<void>(std::fprintf(stderr, "error: %s\n", error.c_str()));
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  const tandem::Result<tandem::Policy> policy =
      tandem::Policy::try_load(argc > 1 ? argv[1] : "cartpole.safetensors");
  if (!policy) return fail(policy.error());

  tandem::Policy::State state(*policy);  // One for each entity.
  for (const float lean : {-0.15F, 0.15F}) {
    const std::array observation{0.0F, 0.0F, lean, 5 * lean};
    std::array<float, 1> action{};
    if (const auto acted = policy->try_act(state, observation, action); !acted)
      return fail(acted.error());
    std::printf("Leaning %s, push %s.\n", lean < 0 ? "left" : "right",
                action[0] == 0 ? "left" : "right");
  }
}
