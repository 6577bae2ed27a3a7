// Strings only ever become text nodes, here and nowhere else.
function element(tag, attributes, ...children) {
  const drawn = ["svg", "g", "path", "line", "text", "circle"].includes(tag);
  const made = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat().filter((child) => child !== null));
  return made;
}

function number(value, digits = 4) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-3)) return Number(value.toPrecision(digits)).toExponential().replaceAll("-", "−");
  const style = { notation: size >= 1e4 ? "compact" : "standard", maximumSignificantDigits: digits };
  return (value + 0).toLocaleString("en", style).replace("-", "−");
}

// Round numbers from `low` to `high`, about `count` of them.
function ticks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * [1, 2, 5, 10].find((factor) => factor * power * 1.4 >= rough);
  const first = Math.ceil(low / gap);
  const length = Math.min(20, Math.floor(high / gap + 1e-9) - first + 1);
  return Array.from({ length: length || 0 }, (_, i) => (first + i) * gap);
}

// Bands widen the axis only so far, or one spike would flatten the lines.
function valueRange(lines) {
  const extent = (column) => {
    const values = lines.flatMap((line) => line.rows.map((row) => row[column] ?? row[1]));
    return [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  };
  let [low, high] = extent(1);
  const room = 2 * (high - low) || Infinity;
  [low, high] = [Math.max(extent(2)[0], low - room), Math.min(extent(3)[1], high + room)];
  const margin = (high - low) * 0.05 || Math.abs(high) * 0.1 || 1;
  return [low - margin, high + margin];
}

// Each line has a label, a colour, and rows of step, value, and perhaps the band's low and high.
function drawChart(plot, lines, lastStep, title) {
  const { clientWidth: width, clientHeight: height } = plot;
  if (lines.length === 0) return plot.replaceChildren();
  const [low, high] = valueRange(lines);
  const levels = ticks(low, high, height / 50).map((level) => [level, number(level, 6)]);
  const left = 8 + 7 * Math.max(3, ...levels.map(([, label]) => label.length));
  const [right, top, bottom] = [width - 10, 10, height - 18];
  const x = (step) => left + (right - left) * step / lastStep;
  const y = (value) => bottom - (bottom - top) * Math.min(1, Math.max(0, (value - low) / (high - low)));
  const trace = (rows, column) => rows.map((row) => `${x(row[0]).toFixed(1)},${y(row[column] ?? row[1]).toFixed(1)}`).join("L");

  const cursor = element("g", {});
  const tip = element("div", { class: "tip", hidden: "" });
  plot.replaceChildren(element("svg", { role: "img", "aria-label": `${title}, against environment steps` },
    levels.flatMap(([level, label]) => [
      element("line", { class: "rule", x1: left, x2: right, y1: y(level), y2: y(level) }),
      element("text", { x: left - 6, y: y(level) + 4, "text-anchor": "end" }, label)]),
    ticks(0, lastStep, (right - left) / 80).map((step) => element("text", { x: x(step), y: height - 2, "text-anchor": "middle" }, number(step))),
    lines.map(({ rows, colour }) => element("path", { d: `M${trace(rows, 2)}L${trace([...rows].reverse(), 3)}Z`, fill: colour, opacity: 0.18 })),
    lines.map(({ rows, colour }) => element("path", {
      d: `M${trace(rows, 1)}h0`, fill: "none", stroke: colour, "stroke-linejoin": "round", "stroke-linecap": "round",
      "stroke-width": rows.length === 1 ? 6 : height > 180 ? 2 : 1.4 })),
    cursor), tip);

  plot.onpointerdown = plot.onpointermove = (event) => {
    const at = event.clientX - plot.getBoundingClientRect().left;
    const closer = (a, b) => (Math.abs(x(a[0]) - at) <= Math.abs(x(b[0]) - at) ? a : b);
    const nearest = lines.map((line) => line.rows.reduce(closer));
    const step = nearest.reduce(closer)[0];
    const shown = lines.map((line, i) => [line, nearest[i]]).filter(([, row]) => Math.abs(x(row[0]) - x(step)) < 25);
    cursor.replaceChildren(element("line", { class: "cursor", x1: x(step), x2: x(step), y1: top, y2: bottom }),
      ...shown.map(([line, row]) => element("circle", { cx: x(row[0]), cy: y(row[1]), r: 3.5, fill: line.colour })));
    tip.replaceChildren(element("small", {}, `step ${step.toLocaleString("en")}`), ...shown.map(([line, row]) =>
      element("div", { style: `color: ${line.colour}` }, element("b", {}, number(row[1])), lines.length > 1 ? ` ${line.label}` : "")));
    tip.style.cssText = x(step) > width / 2 ? `right: ${width - x(step) + 10}px` : `left: ${x(step) + 10}px`;
    tip.hidden = false;
  };
  plot.onpointerleave = () => {
    cursor.replaceChildren();
    tip.hidden = true;
  };
}
