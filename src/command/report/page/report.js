// In the order of the page: a title, and how to read it.
const learning = new Map([
  ["eval/mean_reward", ["Evaluation return", "Episodes from fixed starts"]],
  ["self_play/elo", ["Elo rating", "From the games against past versions; the first has 1200"]],
  ["train/held_out_loss", ["Held-out loss", "Of the demonstrated episodes that are not learned from"]],
  ["train/training_loss", ["Training loss", "Of the other episodes"]],
  ["rollout/ep_rew_mean", ["Training return", "The last 100 episodes, exploration included"]],
]);
const diagnostics = new Map([
  ["train/loss", ["Loss", "Need not fall, since its targets move"]],
  ["train/critic_loss", ["Critic loss", "Growth without end means divergence"]],
  ["train/actor_loss", ["Actor loss", "About minus the critic's value"]],
  ["train/q_value", ["Q value", "Should stay near the discounted return"]],
  ["train/explained_variance", ["Explained variance", "1 is a perfect value function, 0 a useless one"]],
  ["train/value_loss", ["Value loss", "Squared error of the values"]],
  ["train/policy_gradient_loss", ["Policy loss", "Noisy around 0"]],
  ["train/entropy_loss", ["Entropy loss", "Minus the entropy: it rises as the policy settles"]],
  ["train/approx_kl", ["KL divergence", "From the policy that acted; large steps are unstable"]],
  ["train/clip_fraction", ["Clip fraction", "The share of ratios beyond the clip range"]],
  ["train/gradient_norm", ["Gradient norm", "Before clipping"]],
  ["train/policy_lag", ["Policy lag", "Updates between acting and learning"]],
  ["train/ent_coef", ["Temperature", "What entropy is worth in reward"]],
  ["train/std", ["Action deviation", "Of the Gaussian policy"]],
  ["train/mean_score", ["Population score", "The mean of a generation"]],
  ["rollout/exploration_rate", ["Exploration rate", "The chance of a random action"]],
  ["train/hold", ["Hold", "The pull toward the first weights; at 1 only the critic learns"]],
  ["train/learning_rate", ["Learning rate", ""]],
  ["train/clip_range", ["Clip range", ""]],
  ["rollout/ep_len_mean", ["Training episode length", ""]],
  ["eval/mean_ep_length", ["Evaluation episode length", ""]],
  ["rollout/bad_episodes", ["Bad episodes", "Cut off at a value that was not finite"]],
  ["time/fps", ["Steps a second", "Since the start, evaluation included"]],
]);
const counters = ["time/time_elapsed", "time/episodes", "train/n_updates"];

const groups = JSON.parse(document.getElementById("data").textContent).map((group, i) => ({
  ...group, colour: `var(--c${i % 8})`, shown: true, curves: new Map(group.curves), options: new Map(group.options) }));
const stepsOf = (group) => Math.max(...group.runs.map((run) => run.steps));
const keysOf = (member) => [...new Set(groups.flatMap((group) => [...group[member].keys()]))];
const redraws = [];

function chart(name, [title, hint]) {
  const plot = element("div", { class: "plot" });
  const redraw = () => {
    const shown = groups.filter((group) => group.shown && group.curves.has(name));
    drawChart(plot, shown.map((group) => ({ ...group, rows: group.curves.get(name) })), Math.max(1, ...shown.map(stepsOf)), title);
  };
  redraws.push(redraw);
  return element("figure", { class: "card" }, element("h3", {}, title),
    element("small", {}, [title === name ? "" : name, hint].filter(Boolean).join(" · ")), plot);
}

function summary(group) {
  const { runs, options, score, interval } = group;
  const box = element("input", { type: "checkbox", checked: "" });
  box.onchange = () => {
    group.shown = box.checked;
    redrawAll();
  };
  const task = options.get("env") ?? (options.get("env.name") || options.get("env.command"));
  const facts = [task ? `${options.get("algorithm")} on ${task}` : "", `${number(stepsOf(group))} steps`,
    runs.length > 1 ? `${runs.length} seeds` : runs[0].seed && `seed ${runs[0].seed}`];
  const meaning = score === undefined ? "A run is scored when it has finished, if it evaluates"
    : interval ? `Interquartile mean; 95% confidence interval ${number(interval[0])} to ${number(interval[1])}`
      : "Mean return of the saved policy on fresh episodes";
  const bySeed = runs.map((run) => `${run.seed}: ${run.score === undefined ? "none" : number(run.score)}`);
  return element("div", { class: "card summary", style: `--own: ${group.colour}` },
    groups.length > 1 ? element("label", {}, box, element("h3", {}, group.label)) : null,
    element("p", {}, facts.filter(Boolean).join(" · ")),
    element("p", { class: "score" }, score === undefined ? "No score yet" : number(score)), element("small", {}, meaning),
    runs.length === 1 && runs[0].info
      ? element("small", {}, Object.entries(runs[0].info).map(([name, value]) => `${name} ${number(value)}`).join(" · ")) : null,
    runs.length > 1 ? element("small", {}, `By seed, ${bySeed.join(" · ")}`) : null);
}

function animation(group) {
  return element("figure", { class: "card" }, element("h3", {}, group.label),
    group.runs.length > 1 ? element("small", {}, group.episode.run) : null,
    element("img", { src: `data:image/gif;base64,${group.episode.gif}`, alt: "An episode of the saved policy" }));
}

function warnings(group) {
  const whose = (run) => [groups.length > 1 ? group.label : "", group.runs.length > 1 ? `seed ${run.seed}` : ""].filter(Boolean).join(", ");
  return group.runs.flatMap((run) => run.warnings.map((message) =>
    element("p", { class: "warning" }, whose(run) ? `${whose(run)}: ${message}` : message)));
}

function optionTable() {
  const rows = keysOf("options").map((key) => {
    const values = groups.map((group) => group.options.get(key) ?? "");
    return element("tr", { class: new Set(values).size > 1 ? "differs" : "" },
      element("th", { scope: "row" }, key), values.map((value) => element("td", {}, value)));
  });
  const head = element("thead", {}, element("tr", {}, element("th", {}, "Option"),
    groups.map((group) => element("th", { style: `--own: ${group.colour}` }, group.label))));
  const ordered = ["differs", ""].flatMap((kind) => rows.filter((row) => row.className === kind));
  return rows.length === 0 ? [] : [element("table", {}, groups.length > 1 ? head : null, element("tbody", {}, ordered))];
}

// Those that came furthest are first, and among them the best.
function trialTable() {
  const last = (group) => group.trial.stages.at(-1)?.[1] ?? -Infinity;
  const trials = groups.filter((group) => group.trial)
    .sort((a, b) => b.trial.stages.length - a.trial.stages.length || last(b) - last(a));
  if (trials.length === 0) return [];
  const stages = trials[0].trial.stages;
  const cell = (stage) => element("td", {}, stage === undefined ? "" : stage[1] === null ? "failed" : number(stage[1]));
  return [element("table", {},
    element("thead", {}, element("tr", {}, ["Trial", "Settings", ...stages.map(([steps]) => `At ${number(steps)} steps`)]
      .map((title) => element("th", {}, title)))),
    element("tbody", {}, trials.map(({ label, colour, trial }) => element("tr", {},
      element("th", { scope: "row", style: `color: ${colour}` }, label),
      element("td", {}, trial.settings.join(", ") || "The config as it is"), stages.map((_, i) => cell(trial.stages[i]))))))];
}

function section(title, remark, kind, parts) {
  return parts.length === 0 ? [] : [element("h2", {}, title), element("p", {}, remark), element("div", { class: kind }, parts)];
}

function redrawAll() {
  for (const redraw of redraws) redraw();
}

const names = keysOf("curves");
// Of several learners, each has its own diagnostics, as train/NAME/loss.
const learnerOf = (name) => /^[^/]+\/([^/]+)\/[^/]+$/.exec(name)?.[1];
const plainName = (name) => learnerOf(name) ? name.replace(`/${learnerOf(name)}/`, "/") : name;
const charts = (table) => [...table].flatMap(([plain, [title, hint]]) => names.filter((name) => plainName(name) === plain)
  .map((name) => chart(name, [name === plain ? title : `${title} of ${learnerOf(name)}`, hint])));
const others = names.filter((name) => !learning.has(plainName(name)) && !diagnostics.has(plainName(name)) && !counters.includes(name));
const isParameter = (name) => /^(curriculum|rollout\/kwargs)\//.test(name);
const isReported = (name) => /^(rollout|eval)\//.test(name) && !isParameter(name);
const ownName = (name) => name.replace(/^(curriculum|rollout\/kwargs|rollout|eval)\//, "");
// The charts of one number come side by side.
const ownCharts = (wanted) => others.filter(wanted).sort((a, b) => ownName(a).localeCompare(ownName(b)) || a.localeCompare(b))
  .map((name) => chart(name, [`${ownName(name)}${name.startsWith("eval/") ? ", in evaluation" : ""}`, ""]));
// A parameter that is not drawn has its exact value under curriculum/.
const isCharted = (name) => isParameter(name) && (name.startsWith("curriculum/") || !names.includes(`curriculum/${ownName(name)}`));
const heading = groups.length === 1 ? groups[0].label : `${groups.length} configs compared`;
const bands = groups.some((group) => group.runs.length > 1)
  ? "For seeds of one config, the line is their median and the band their middle half."
  : "Where a point is the mean of several rows, the band is their range.";

document.title = `${heading} · Tandem`;
document.querySelector("main").replaceChildren(
  element("p", {}, "Tandem report"), element("h1", {}, heading),
  element("div", { class: groups.length > 1 ? "grid roomy" : "grid wide" },
    groups.filter((group) => !group.trial || group.score !== undefined).map(summary)),
  ...section("Trials", "The mean return over a trial's seeds. The best third went on from each stage.", "card options", trialTable()),
  ...section("Warnings", "From the run's log.", "card", groups.flatMap(warnings)),
  ...section("Learning", `Against environment steps. ${bands}`, "grid wide", charts(learning)),
  ...section("The policy", "One episode of the saved policy.", "grid roomy",
    groups.filter((group) => group.episode).map((group) => (group.episode.gif === undefined ? player : animation)(group))),
  ...section("Reported by the environment", "Means over the last 100 training episodes, and over each evaluation.", "grid", ownCharts(isReported)),
  ...section("Curriculum", "A parameter that is drawn shows its mean over the last 100 episodes.", "grid", ownCharts(isCharted)),
  ...section("Diagnostics", "Means over the latest round of updates before each row.", "grid", charts(diagnostics)),
  ...section("Other metrics", "", "grid", others.filter((name) => !isReported(name) && !isParameter(name)).map((name) => chart(name, [name, ""]))),
  ...section("Config", groups.length > 1 ? "What differs comes first." : "", `card options ${groups.length > 1 ? "" : "single"}`, optionTable()));
redrawAll();
addEventListener("resize", redrawAll);
addEventListener("beforeprint", redrawAll);
