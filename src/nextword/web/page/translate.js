// The best translations, and their attention weights.

import { bars, fillModels, hint, html, latest, markCurrent, onTyped, percent, shown } from "./parts.js";
import { ask } from "./server.js";

export function startTranslate(panel, models) {
  const form = panel.querySelector("form"), editor = panel.querySelector("textarea");
  const details = panel.querySelector(".details"), attention = panel.querySelector(".attention");
  fillModels(form.elements.model, models);

  const update = latest(async (signal) => {
    const { model, beam } = form.elements, text = editor.value;
    if (!form.reportValidity()) return;
    const found = text.trim() ? await ask("translate", { model: model.value, text, beam: +beam.value, count: +beam.value }, signal) : [];
    const choose = (index) => {
      const { missing, tokens } = found[index], maps = found[index].attention.map(heatMap);
      const lost = missing.length ? [hint(`This translation lacks ${missing.join(", ")}.`)] : [];
      const reason = tokens ? "This model was trained without attention." : "There is nothing to translate.";
      markCurrent(details, index);
      attention.replaceChildren(...lost, ...(maps.length ? maps : [hint(reason)]));
    };
    const rows = found.map((each, index) => ({ label: each.text, share: Math.exp(each.score), figure: each.score.toFixed(2), onclick: () => choose(index) }));
    details.replaceChildren(html("h2", {}, "Translations"), hint("By log-probability for each token"), bars(rows));
    panel.querySelector(".columns").hidden = !found.length;
    if (found.length) choose(0);
  }, panel);
  onTyped(editor, update, 250);
  form.addEventListener("change", update);
}

function heatMap({ source, target, weights }) {
  const head = html("tr", {}, html("td"), ...source.map((token) => html("th", { scope: "col" }, html("span", {}, shown(token)))));
  const rows = target.map((token, row) =>
    html("tr", {}, html("th", { scope: "row" }, shown(token)),
      ...weights[row].map((share, column) => html("td", { share, title: `${shown(token)} ← ${shown(source[column])}: ${percent(share)}` }))));
  return html("table", {}, html("thead", {}, head), html("tbody", {}, ...rows));
}
