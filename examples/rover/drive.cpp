#include <iostream>
#include <tandem/policy.hpp>

int main() {
  tandem::Policy policy = tandem::Policy::load("run/policy.safetensors");
  tandem::Sample seen(policy.spec().observation);
  for (const double distance : {1.5, -1.5}) {
    const tandem::Action action = policy.act(seen.set("distance", distance).set("speed", 0));
    std::cout << "At " << distance << ": gear " << action.index("gear") << ", throttle "
              << action.field("throttle")[0] << '\n';
  }
}
