// The best translations, and their attention weights.

import { bars, hint, html, markCurrent, onTyped, percent, rovingFocus, shown } from "./parts.js";
import { numberIn } from "./view.js";

const NAMED_WEIGHTS = 3;

export function startTranslate(view) {
  const [select, beam, editor] = ["model", "beam", "text"].map((name) => view.field(name));
  const [results, details, attention, translation, readout, copy] = [".columns", ".details", ".attention", ".translation", ".readout", "[name=copy]"].map((selector) => view.find(selector));

  function show({ text, missing, tokens, attention: alignments }, index) {
    const maps = alignments.map((each) => heatMap(each, readout));
    const lost = missing.length ? [hint(`This translation lacks ${missing.join(", ")}.`)] : [];
    const reason = tokens ? "This model was trained without attention." : "There is nothing to translate.";
    markCurrent(details, index);
    attention.replaceChildren(...lost, ...maps);
    attention.querySelector("tbody tr")?.setAttribute("tabindex", 0);
    [translation.textContent, copy.textContent, readout.textContent] = [text, "Copy", maps.length ? "Choose a row to see its figures." : reason];
  }

  const update = view.job(results, async (ask) => {
    const count = numberIn(beam), text = editor.value;
    const found = text.trim() ? await ask("translate", { model: select.value, text, beam: count, count }) : [];
    const rows = found.map((each, index) => ({ label: each.text, share: Math.exp(each.score), figure: each.score.toFixed(2), onclick: () => show(each, index) }));
    details.replaceChildren(html("h2", {}, "Translations"), hint("By log-probability for each token"), bars(rows));
    results.hidden = !found.length;
    if (found.length) show(found[0], 0);
  });
  copy.addEventListener("click", () => {
    getSelection().selectAllChildren(translation);
    if (document.execCommand("copy")) copy.textContent = "Copied"; // The clipboard API needs HTTPS.
  });
  rovingFocus(attention, "tbody tr");
  for (const field of [editor, beam]) onTyped(field, update, 250);
  select.addEventListener("change", update);
  update();
}

function heatMap({ source, target, weights }, readout) {
  const head = html("tr", {}, html("td"), ...source.map((token) => html("th", { scope: "col" }, html("span", {}, shown(token)))));
  const rows = target.map((token, row) => {
    const largest = [...weights[row].entries()].sort((a, b) => b[1] - a[1]).slice(0, NAMED_WEIGHTS);
    const tell = () => readout.replaceChildren(`${shown(token)} ← ${largest.map(([column, share]) => `${shown(source[column])} ${percent(share)}`).join(", ")}`);
    const cells = weights[row].map((share) => html("td", { share, title: percent(share) }));
    return html("tr", { tabindex: -1, onfocus: tell, onmouseenter: tell }, html("th", { scope: "row" }, shown(token)), ...cells);
  });
  return html("table", {}, html("thead", {}, head), html("tbody", {}, ...rows));
}
