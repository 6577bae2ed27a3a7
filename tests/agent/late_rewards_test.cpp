#include "support/games.hpp"

namespace tandem::test {

TEST_CASE("In a host's loop, late rewards and the game's end reach every player", "[games]") {
  Lessons lessons;
  Agent agent = pupil(4, lessons);
  agent.take_turns({0, 2}, {0, 0, 2, 0});
  agent.take_turn(1, {1, 1});
  agent.add_reward({0, 2}, 1);
  agent.add_reward({0}, 2);

  const ScratchFolder folder;
  agent.save(folder / "agent");
  Agent resumed = pupil(4, lessons);
  resumed.load(folder / "agent");
  resumed.take_turn(0, {0, 2});
  resumed.add_reward({0}, 8);
  resumed.add_reward({1, 2}, -4);
  resumed.observe_for(2, {.reward = 0.5, .next_observation = {2, 3}, .truncated = true});
  CHECK((resumed.has_open_action(1) && !resumed.has_open_action(2)));
  resumed.finish({0, 1, 2, 3});
  resumed.update();
  CHECK(lessons ==
        Lessons{{0, 0, 3, 7, 2}, {0, 2, 8, 8, -1}, {1, 1, -4, -4, -1}, {2, 0, -2.5, -2.5, 3}});
  CHECK(resumed.open_streams() == 0);
}

TEST_CASE("A refused turn or late reward changes nothing", "[games]") {
  Lessons lessons;
  Agent agent = pupil(1, lessons);
  agent.take_turn(0, {0, 0});
  CHECK_REFUSED("stream 7 has no open action", agent.add_reward({0, 7}, 1));
  CHECK_REFUSED("the reward is inf", agent.add_reward({0}, infinite));
  CHECK_REFUSED("stream 0 twice", agent.add_reward({0, 0}, 1));
  CHECK_REFUSED("stream 3: observation[1] is nan",
                agent.take_turns({0, 3}, {0, 1, 3, not_a_number}));
  CHECK((agent.steps() == 0 && agent.open_streams() == 1));
  agent.finish({0});
  agent.update();
  CHECK(lessons == Lessons{{0, 0, 0, 0, -1}});

  agent.take_turn(0, {0, 0});
  agent.observe({.next_observation = {0, 1}});
  CHECK_REFUSED("cannot end stream 0", agent.finish({0}));
}

TEST_CASE("An abandoned action takes its late reward with it", "[games]") {
  Lessons lessons;
  Agent agent = pupil(1, lessons);
  agent.take_turn(0, {0, 0});
  agent.add_reward({0}, 5);
  agent.end(0);
  agent.take_turn(0, {0, 1});
  agent.finish({0});
  agent.update();
  CHECK(lessons == Lessons{{0, 1, 0, 0, -1}});
}

}  // namespace tandem::test
