// Neighbours, analogies and a map of word vectors.

import { bars, hint, html, scale, svg } from "./parts.js";
import { setValue } from "./view.js";

const NEIGHBOURS = 12, MAP_HEIGHT = 480, LINE = 14;
const TERM = /(?:([-−–－+＋])\s*)?(c\+\+|(?![-–=＝])[^\s,，、;；+＋−－]+)/gi; // A hyphen inside a word is no minus.

export function startWords(view) {
  const select = view.field("model"), fields = ["words", "minus", "plus"].map((name) => view.field(name));
  const details = view.find(".details"), map = view.find(".map");
  let draw;

  function visit(word) {
    fields.forEach((field, index) => setValue(field, index ? "" : word));
    fields[0].focus({ preventScroll: true });
    update();
  }

  function respell(wrong, right) {
    for (const field of fields) setValue(field, field.value.replace(TERM, (term, _, word) => (word === wrong ? term.slice(0, -word.length) + right : term)));
    update();
  }
  const advice = ({ word, suggestions = [] }) => suggestions.map((each) => html("button", { type: "button", onclick: () => respell(word, each) }, each));

  const update = view.job(view.find(".columns"), async (ask) => {
    const terms = fields.flatMap((field) => [...field.value.matchAll(TERM)].map(([, sign = "+", word]) => ({ word, isMinus: !"+＋".includes(sign) || field.name === "minus" })));
    const [positive, negative] = [false, true].map((isMinus) => terms.filter((term) => term.isMinus === isMinus).map((term) => term.word));
    const model = select.value, given = [...new Set(terms.map((term) => term.word))];
    const near = given.length ? await ask("similar", { model, positive, negative, top: NEIGHBOURS }) : [];
    const points = await ask("map", { model, words: given.length > 1 && near.length ? [...given, near[0].word] : given });
    const sum = terms.map(({ word, isMinus }) => `${isMinus ? "−" : "+"} ${word}`).join(" ").replace(/^\+ /, "");
    const rows = near.map(({ word, similarity }) => ({ label: word, share: similarity, figure: similarity.toFixed(3), onclick: () => visit(word) }));
    if (given.length) details.replaceChildren(html("h2", {}, `Nearest to ${sum}`), bars(rows));
    else details.replaceChildren(hint("These are the commonest words. Choose one, or type a word to see its neighbours. Minus and Plus make an analogy."));
    (draw = () => map.clientWidth && drawMap(map, points, given.length, visit))();
  }, { advice });
  new ResizeObserver(() => requestAnimationFrame(() => draw?.())).observe(map);
  view.find("form").addEventListener("submit", update);
  select.addEventListener("change", update);
  update();
}

function drawMap(container, points, givenCount, visit) {
  const width = container.clientWidth;
  const x = scale(points.map((point) => point.x), 30, width - 30), y = scale(points.map((point) => point.y), MAP_HEIGHT - 20, 20);
  const marks = points.map((point, index) =>
    svg("g", { class: index < givenCount ? "given" : "", onclick: () => visit(point.word) },
      svg("title", {}, point.word),
      svg("circle", { cx: x(point.x), cy: y(point.y), r: 2.5 }),
      svg("text", { x: x(point.x), y: y(point.y) }, point.word)));
  container.replaceChildren(svg("svg", { viewBox: `0 0 ${width} ${MAP_HEIGHT}`, height: MAP_HEIGHT, role: "img", "aria-label": "A map of words" }, ...marks));
  placeLabels([...container.querySelectorAll("text")], width, givenCount);
}

/** Puts each label at a corner of its point where it covers no other. If there is none, a word that
 * the user gave moves further off, with a line to its point, and any other word is left out. */
function placeLabels(labels, width, givenCount) {
  const taken = [], sizes = labels.map((label) => label.getComputedTextLength());
  const overlap = (a, b) => a.left < b.right && b.left < a.right && Math.abs(a.top - b.top) < LINE - 1;
  const isFree = (box) => box.left >= 0 && box.right <= width && box.top >= LINE && box.top < MAP_HEIGHT && !taken.some((other) => overlap(box, other));
  labels.forEach((label, index) => {
    const [x, y] = ["x", "y"].map((name) => +label.getAttribute(name)), size = sizes[index], isGiven = index < givenCount;
    const heights = Array.from({ length: isGiven ? MAP_HEIGHT / LINE : 1 }, (_, away) => [-3 - away * LINE, 12 + away * LINE]).flat();
    const places = heights.flatMap((dy) => [3, -3 - size].map((dx) => ({ dx, dy, left: x + dx, right: x + dx + size + 2, top: y + dy })));
    const place = places.find(isFree) ?? (isGiven && places[0]);
    if (!place) return label.parentNode.remove();
    taken.push(place);
    label.setAttribute("dx", place.dx);
    label.setAttribute("dy", place.dy);
    if (Math.abs(place.dy) > LINE) label.before(svg("line", { x1: x, y1: y, x2: x + 2 * Math.sign(place.dx), y2: place.top - 4 }));
  });
}
