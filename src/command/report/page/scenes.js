// Draws in a frame 16 wide and 9 high, with the origin in its middle and y upwards.
function painter(canvas) {
  const context = canvas.getContext("2d");
  const unit = canvas.width / 16;
  const style = getComputedStyle(canvas);
  const place = ([x, y]) => [(8 + x) * unit, (4.5 - y) * unit];
  const begin = (colour) => {
    context.fillStyle = context.strokeStyle = style.getPropertyValue(`--${colour}`);
    context.lineCap = context.lineJoin = "round";
    context.beginPath();
  };
  context.clearRect(0, 0, canvas.width, canvas.height);
  return {
    line(colour, width, ...points) {
      begin(colour);
      context.lineWidth = width * unit;
      for (const point of points) context.lineTo(...place(point));
      context.stroke();
    },
    dot(colour, radius, centre) {
      begin(colour);
      context.arc(...place(centre), radius * unit, 0, 2 * Math.PI);
      context.fill();
    },
    box(colour, [x, y], width, height) {
      begin(colour);
      context.fillRect(...place([x - width / 2, y + height / 2]), width * unit, height * unit);
    },
    words(colour, size, centre, words) {
      begin(colour);
      Object.assign(context, { font: `${size * unit}px system-ui, sans-serif`, textAlign: "center", textBaseline: "middle" });
      context.fillText(words, ...place(centre));
    },
    // How hard the policy pushes, from -1 to 1.
    effort(share) {
      this.line("line", 0.14, [4.5, -3.9], [7.3, -3.9]);
      if (Number.isFinite(share)) this.line("ink", 0.14, [5.9, -3.9], [5.9 + 1.4 * share, -3.9]);
      this.words("faint", 0.42, [5.9, -3.45], "action");
    },
  };
}

function drawValley(paint, position, flag) {
  const ground = (at, lift = 0) => {
    const slope = Math.atan(7.8 * Math.cos(3 * at) / 8);
    return [(at + 0.3) * 8 - lift * Math.sin(slope), 2.6 * Math.sin(3 * at) - 0.2 + lift * Math.cos(slope)];
  };
  paint.line("faint", 0.06, ...Array.from({ length: 91 }, (_, i) => ground(-1.2 + i / 50)));
  const [x, y] = ground(flag);
  paint.line("faint", 0.05, [x, y], [x, y + 1.3]);
  paint.box("c2", [x + 0.35, y + 1.1], 0.7, 0.4);
  paint.line("own", 0.5, ground(position - 0.04, 0.55), ground(position + 0.04, 0.55));
  for (const side of [-0.035, 0.035]) paint.dot("ink", 0.18, ground(position + side, 0.2));
}

// For each bundled task: its steps a second, and how to draw an observation with its action.
const scenes = {
  "CartPole-v1": [50, (paint, [position, , angle], [push]) => {
    const x = 2.8 * position;
    paint.line("faint", 0.06, [-7.6, -2.3], [7.6, -2.3]);
    paint.box("ink", [x, -1.8], 1.8, 0.9);
    paint.line("own", 0.3, [x, -1.4], [x + 4.6 * Math.sin(angle), -1.4 + 4.6 * Math.cos(angle)]);
    paint.effort(2 * push - 1);
  }],
  "Pendulum-v1": [20, (paint, [cosine, sine], [torque]) => {
    paint.line("own", 0.55, [0, 0], [-3.7 * sine, 3.7 * cosine]);
    paint.dot("ink", 0.14, [0, 0]);
    paint.effort(torque / 2);
  }],
  "Acrobot-v1": [10, (paint, [cosine, sine, elbowCosine, elbowSine], [torque]) => {
    const elbow = [2 * sine, -2 * cosine];
    const total = Math.atan2(sine, cosine) + Math.atan2(elbowSine, elbowCosine);
    paint.line("c2", 0.05, [-6, 2], [6, 2]);
    paint.line("own", 0.35, [0, 0], elbow, [elbow[0] + 2 * Math.sin(total), elbow[1] - 2 * Math.cos(total)]);
    for (const joint of [[0, 0], elbow]) paint.dot("ink", 0.12, joint);
    paint.effort(torque - 1);
  }],
  "MountainCar-v0": [30, (paint, [position], [push]) => {
    drawValley(paint, position, 0.5);
    paint.effort(push - 1);
  }],
  "MountainCarContinuous-v0": [30, (paint, [position], [push]) => {
    drawValley(paint, position, 0.45);
    paint.effort(push);
  }],
  "Catch-v0": [4, (paint, pixels, [move]) => {
    paint.box("line", [0, 0], 8.1, 8.1);
    pixels.forEach((lit, i) => lit && paint.box("own", [(i % 36 - 17.5) * 0.225, (17.5 - Math.floor(i / 36)) * 0.225], 0.26, 0.26));
    paint.effort(move - 1);
  }],
  "Recall-v0": [2, (paint, [cue, due], [answer]) => {
    const side = (right) => (right ? "right" : "left");
    paint.words(cue || due ? "own" : "faint", 1.2, [0, 0], cue ? `The cue is ${side(cue > 0)}` : due ? `It answers ${side(answer)}` : "No cue");
  }],
  "Dispatch-v0": [0.7, (paint, [fragile, zone, weight], [wrap, bay, force]) => {
    if (bay === undefined) return paint.words("faint", 1, [0, 0], "All parcels are sent");
    paint.words("ink", 0.7, [0, 3], `${fragile ? "Fragile" : "Sturdy"}, for zone ${zone}, of weight ${number(weight, 2)}`);
    for (let i = 0; i < 4; ++i) {
      paint.box(i === bay ? "own" : "line", [3 * i - 4.5, 0], 2.4, 2.4);
      paint.words(i === bay ? "card" : "faint", 0.6, [3 * i - 4.5, 0], `bay ${i}`);
    }
    paint.words("own", 0.7, [0, -3], `${wrap ? "Wrapped" : "Not wrapped"}, with force ${number(force, 2)}`);
  }],
};

function player(group) {
  const { task, run, frames } = group.episode;
  const [rate, scene] = scenes[task];
  const canvas = element("canvas", { width: 960, height: 540, role: "img", "aria-label": `An episode of ${task}` });
  const slider = element("input", { type: "range", max: frames.length - 1, value: 0, "aria-label": "Step" });
  const button = element("button", {});
  const status = element("small", {});
  const show = (step) => {
    const [observation, action, total] = frames[step];
    scene(painter(canvas), observation, action);
    slider.value = step;
    status.textContent = `Step ${step} of ${frames.length - 1}, return ${number(total)}`;
  };

  let timer = null;
  const play = (playing) => {
    clearInterval(timer);
    let step = Number(slider.value);
    // It rests on the last frame for a second.
    timer = playing ? setInterval(() => show(Math.min(step = (step + 1) % Math.ceil(frames.length + rate), frames.length - 1)), 1000 / rate) : null;
    button.textContent = playing ? "Pause" : "Play";
  };
  button.onclick = () => play(timer === null);
  slider.oninput = () => {
    play(false);
    show(Number(slider.value));
  };
  play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  queueMicrotask(() => show(0));
  return element("figure", { class: "card", style: `--own: ${group.colour}` },
    element("h3", {}, group.label), element("small", {}, group.runs.length > 1 ? `${task}, ${run}` : task),
    canvas, element("div", { class: "controls" }, button, slider), status);
}
