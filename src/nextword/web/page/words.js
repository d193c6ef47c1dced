// Neighbours, analogies and a map of word vectors.

import { bars, fillModels, hint, html, latest, scale, svg } from "./parts.js";
import { ask } from "./server.js";

const NEIGHBOURS = 12, MAP_HEIGHT = 480;

export function startWords(panel, models) {
  const form = panel.querySelector("form"), details = panel.querySelector(".details"), map = panel.querySelector(".map");
  const select = fillModels(form.elements.model, models);
  const wordsIn = (name) => form.elements[name].value.split(/\s+/).filter(Boolean);

  function visit(word) {
    Object.assign(form.elements.words, { value: word }).focus({ preventScroll: true });
    form.elements.minus.value = form.elements.plus.value = "";
    update();
  }

  const update = latest(async (signal) => {
    const model = select.value, [words, negative, plus] = ["words", "minus", "plus"].map(wordsIn);
    const positive = [...words, ...plus], given = [...new Set([...positive, ...negative])];
    if (given.length) {
      const near = await ask("similar", { model, positive, negative, top: NEIGHBOURS }, signal);
      const sum = [words.join(" + "), ...negative.map((word) => `− ${word}`), ...plus.map((word) => `+ ${word}`)];
      const rows = near.map(({ word, similarity }) => ({ label: word, share: similarity, figure: similarity.toFixed(3), onclick: () => visit(word) }));
      details.replaceChildren(html("h2", {}, `Nearest to ${sum.join(" ")}`), bars(rows));
      if (given.length > 1 && near.length) given.push(near[0].word);
    } else {
      details.replaceChildren(hint("These are the commonest words. Choose one, or type a word to see its neighbours. Minus and Plus make an analogy."));
    }
    drawMap(map, await ask("map", { model, words: given }, signal), given.length, visit);
  }, panel);
  form.addEventListener("submit", update);
  select.addEventListener("change", update);
  update();
}

function drawMap(container, points, givenCount, visit) {
  const width = Math.max(container.clientWidth - 32, 240);
  const x = scale(points.map((point) => point.x), 30, width - 30), y = scale(points.map((point) => point.y), MAP_HEIGHT - 20, 20);
  const marks = points.map((point, index) =>
    svg("g", { class: index < givenCount ? "given" : "", onclick: () => visit(point.word) },
      svg("title", {}, point.word),
      svg("circle", { cx: x(point.x), cy: y(point.y), r: 2.5 }),
      svg("text", { x: x(point.x), y: y(point.y) }, point.word)));
  container.replaceChildren(svg("svg", { viewBox: `0 0 ${width} ${MAP_HEIGHT}`, role: "img", "aria-label": "A map of words" }, ...marks));
  placeLabels([...container.querySelectorAll("text")], width);
}

/** Puts each label at the first corner of its point where it covers no other, or else drops the point. */
function placeLabels(labels, width) {
  const taken = [], boxes = labels.map((label) => label.getBBox());
  const overlap = (a, b) => a.left < b.right && b.left < a.right && Math.abs(a.top - b.top) < 13;
  labels.forEach((label, index) => {
    const { x, y, width: size } = boxes[index];
    const corners = [[3, -3], [3, 12], [-3 - size, -3], [-3 - size, 12]].map(([dx, dy]) => ({ dx, dy, left: x + dx, right: x + dx + size + 2, top: y + dy }));
    const free = corners.find((box) => box.left >= 0 && box.right <= width && !taken.some((other) => overlap(box, other)));
    if (!free) return label.parentNode.remove();
    taken.push(free);
    label.setAttribute("dx", free.dx);
    label.setAttribute("dy", free.dy);
  });
}
