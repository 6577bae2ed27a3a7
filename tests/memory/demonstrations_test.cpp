#include "memory/demonstration_reader.hpp"
#include "support/testing.hpp"

namespace tandem::test {
namespace {

const EnvironmentSpec recorded_spaces{Box({2}), Discrete(3), true};

detail::Demonstrations demonstrations_in(const std::string& lines) {
  std::stringbuf source(lines);
  detail::Demonstrations all;
  detail::DemonstrationReader(recorded_spaces, {}).add(source, "play", all);
  return all;
}

/// Each frame's first element, with a minus where no action follows it.
std::vector<std::vector<float>> outline_of(const detail::Demonstrations& all) {
  std::vector<std::vector<float>> episodes;
  for (const detail::StoredEpisode& episode : all.episodes) {
    std::vector<float>& frames = episodes.emplace_back();
    for (Index time = 0; time < episode.size(); ++time)
      frames.push_back(episode[time].frame[0] * (episode[time].action.empty() ? -1.0F : 1.0F));
  }
  return episodes;
}

using Outline = std::vector<std::vector<float>>;

const std::array<std::string, 3> three_steps{
    R"({"observation": [1, 0.1], "action": 2, "reward": 0.5, "mask": [0, 1, 1]})",
    R"({"observation": [2, 0], "action": 0, "truncated": true, "next_observation": [3, 0]})",
    R"({"observation": [4, 0], "action": 1, "reward": -1, "terminated": true})"};

std::string steps_ending_in(const std::string& ending) {
  return three_steps[0] + ending + three_steps[1] + ending + three_steps[2] + ending;
}

}  // namespace

TEST_CASE("Demonstrations read alike however their text is laid out", "[imitation]") {
  const detail::Demonstrations plain = demonstrations_in(steps_ending_in("\n"));
  CHECK(outline_of(plain) == Outline{{1, 2, -3}, {4}});
  CHECK((plain.steps == 3 && !plain.episodes[0].terminated && plain.episodes[1].terminated));
  CHECK((plain.episodes[0][0].action[0] == 2 && plain.episodes[0][0].reward == 0.5F));

  std::string wide = "\xFF\xFE";
  for (const char letter : steps_ending_in("\r\n")) wide += {letter, '\0'};
  for (const std::string& text : {steps_ending_in("\r\n"), steps_ending_in("\r"), wide,
                                  "\xEF\xBB\xBF\n" + steps_ending_in(" \n\n\t\n")}) {
    const detail::Demonstrations other = demonstrations_in(text);
    CHECK((other.hash == plain.hash && other.notice.empty()));
  }
  CHECK(demonstrations_in(three_steps[0] + "\n" + three_steps[1]).hash != plain.hash);
}

TEST_CASE("What is recorded reads back, and a refused step leaves no trace", "[imitation]") {
  const ScratchFolder folder;
  DemonstrationWriter writer(folder / "play.jsonl", recorded_spaces);
  writer.add({.observation = {1, 0.1}, .action = 2, .reward = 0.5, .mask = {0, 1, 1}});
  CHECK_REFUSED("action", writer.add({.observation = {1, 0}, .action = 0, .mask = {0, 1, 1}}));
  CHECK_REFUSED("observation[1] is nan", writer.add({{1, not_a_number}, 0}));
  writer.add({.observation = {2, 0}, .action = 0, .truncated = true, .next_observation = {3, 0}});
  writer.add({.observation = {4, 0}, .action = 1, .reward = -1, .terminated = true});
  CHECK(demonstrations_in(contents(folder / "play.jsonl")).hash ==
        demonstrations_in(steps_ending_in("\n")).hash);
  CHECK_REFUSED("exists already", DemonstrationWriter(folder / "play.jsonl", recorded_spaces));
}

TEST_CASE("A recording that is cut anywhere keeps its complete steps", "[imitation]") {
  const std::string whole = steps_ending_in("\n");
  for (std::size_t size = three_steps[0].size(); size <= whole.size(); ++size) {
    const std::string cut = whole.substr(0, size);
    const detail::Demonstrations all = demonstrations_in(cut);
    CHECK(all.steps == std::ranges::count(cut, '}'));
    CHECK(all.notice.empty() == (cut.back() == '}' || cut.back() == '\n'));
  }
  CHECK(demonstrations_in(whole + std::string(100, '\0')).steps == 3);
}

TEST_CASE("A log of transitions is cut where one does not lead to the next", "[imitation]") {
  std::string lines;
  for (const auto& [from, to] : {std::pair{1, 2}, {2, 3}, {7, 8}, {5, 6}})
    lines += detail::text(R"({"action": 0, "observation": [)", from,
                          R"(, 0], "next_observation": [)", to, ", 0]}\n");
  CHECK(outline_of(demonstrations_in(lines)) == Outline{{1, 2, -3}, {7, -8}, {5, -6}});
}

TEST_CASE("A bad line is refused with its number, its field and the cause", "[imitation]") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("observation": [1], "action": 0)", "the observation"},
      {R"("observation": [1, NaN], "action": 0)", "observation[1] is nan"},
      {R"("observation": [1, 0], "action": 3)", "action"},
      {R"("observation": [1, 0], "action": 0, "mask": [0, 1, 1])", "mask"},
      {R"("observation": [1, 0])", "'action'"},
      {R"("observation": [1, 0], "action": 0, "done": true)", "'done'"},
      {R"("observation": [1, 0], "action": 0, "reward": 1e99)", "the reward is inf"},
      {R"("observation": [1, 0], "action": 0, "truncated": 2)", "'truncated' is 2"},
      {R"("observation": [1, 0], "action": 0, "next_observation": "x")", "next_observation"}};
  for (const auto& [members, words] : cases) {
    const std::string text = three_steps[0] + "\n\n{" + members + "}\n";
    CHECK_REFUSED("play, line 3: ", demonstrations_in(text));
    CHECK_REFUSED(words, demonstrations_in(text));
  }
  CHECK_REFUSED("line 2", demonstrations_in(three_steps[0] + "\n{\"obs\n" + three_steps[1]));
}

TEST_CASE("A folder's recordings are read in the order of their names", "[imitation]") {
  const ScratchFolder folder;
  detail::DemonstrationReader reader(recorded_spaces, {});
  CHECK_REFUSED("no .jsonl file", reader.read(folder / ""));
  std::ofstream(folder / "b.jsonl") << three_steps[1];
  std::ofstream(folder / "a.jsonl") << three_steps[0];
  std::ofstream(folder / "notes.txt") << "not a step";
  std::filesystem::create_directory(folder / "old.jsonl");
  const detail::Demonstrations all = reader.read(folder / "");
  CHECK(outline_of(all) == Outline{{1}, {2, -3}});
  CHECK(all.unrewarded.ends_with("b.jsonl"));
}

}  // namespace tandem::test
