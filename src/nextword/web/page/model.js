// A model's options, size and training curves.

import { hint, html, scale, svg } from "./parts.js";

const WIDTH = 440, HEIGHT = 280, TICKS = 5;
const HIDDEN = new Set(["log", "losses", "best step", "tokenizer rules", "validations", "validation cost", "closing cost", "time", "is table", "offsets"]);
const NAMES = {
  dim: "dimensions", hidden: "hidden size", embedding: "embedding size", tied: "tied embeddings", unit: "reads by", rate: "learning rate",
  batch: "batch size", clip: "gradient clipping", sample: "subsampling", negative: "negative samples", seconds: "time budget, in seconds",
  "valid loss": "validation loss", "min count": "minimum count", "max vocab": "largest vocabulary", "most epochs": "epochs, at most",
  ngrams: "n-grams, by order", steps: "steps unrolled", "valid tokens": "validation tokens", "valid pairs": "validation pairs",
  swap: "columns swapped", "max length": "greatest length", "by sentence": "splits sentences",
};
const CAVEAT = "Compare the shapes, not the heights: dropout, label smoothing and a sampled softmax all shift the objective.";

export function startModel(view) {
  const select = view.field("model");

  function update() {
    const { name, bytes, facts, info, curves } = view.models[select.selectedIndex];
    const size = bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
    const isPlain = ([fact]) => !HIDDEN.has(fact) && !["options", "plan"].includes(fact);
    const settings = Object.entries({ ...info.plan, ...Object.fromEntries(Object.entries(info.options ?? {}).filter(([, value]) => value !== null)) });
    const cards = [
      [html("h2", {}, name), table(Object.entries({ size, ...facts }).filter(isPlain))],
      Object.keys(curves).length && chart(curves),
      settings.length && [html("h2", {}, "How it was trained"), table(settings.map(([name, value]) => [name.replaceAll("_", " "), value]).filter(isPlain))],
    ];
    view.find(".columns").replaceChildren(...cards.filter(Boolean).map((card) => html("div", { class: "card" }, ...card)));
  }
  select.addEventListener("change", update);
  update();
}

function table(entries) {
  const readable = (value) => (typeof value === "number" ? value.toLocaleString("en", { maximumSignificantDigits: Number.isInteger(value) ? 21 : 3 }) : ({ true: "yes", false: "no" }[value] ?? `${value}`));
  return html("dl", {}, ...entries.filter(([, value]) => value !== null && `${value}`).flatMap(([name, value]) => [html("dt", {}, NAMES[name] ?? name), html("dd", {}, readable(value))]));
}

function chart(curves) {
  const [epochs, losses] = [0, 1].map((axis) => Object.values(curves).flat().map((point) => point[axis]));
  const x = scale(epochs, 48, WIDTH - 16), y = scale(losses, HEIGHT - 28, 10);
  const axes = [
    ...ticks(losses).flatMap((loss) => [
      svg("line", { x1: 44, x2: WIDTH, y1: y(loss), y2: y(loss) }),
      svg("text", { x: 38, y: y(loss) + 4, "text-anchor": "end" }, loss),
    ]),
    ...ticks(epochs).map((epoch) => svg("text", { x: x(epoch), y: HEIGHT - 4, "text-anchor": "middle" }, epoch)),
  ];
  const lines = Object.entries(curves).map(([name, points]) =>
    svg("g", { class: name },
      svg("polyline", { points: points.map(([epoch, loss]) => `${x(epoch)},${y(loss)}`).join(" ") }),
      ...points.map(([epoch, loss]) => svg("circle", { cx: x(epoch), cy: y(loss), r: 3 }, svg("title", {}, `epoch ${epoch}: ${loss.toFixed(3)}`)))));
  const legend = hint("");
  legend.append(...Object.keys(curves).map((name) => html("span", { class: name }, `● ${name} `)));
  const attributes = { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Training curves" };
  return [html("h2", {}, "Loss by epoch, in nats"), legend, svg("svg", attributes, ...axes, ...lines), ...(curves.objective ? [hint(CAVEAT)] : [])];
}

/** Returns round tick values within the range of `values`. */
function ticks(values) {
  const least = Math.min(...values), most = Math.max(...values);
  if (least === most) return [+least.toPrecision(3)];
  const rough = (most - least) / TICKS, unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough), first = Math.ceil(least / step);
  return Array.from({ length: Math.floor(most / step) - first + 1 }, (_, index) => +((first + index) * step).toPrecision(6));
}
