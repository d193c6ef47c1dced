// A text's label, with the words that weighed most or the coloured tree.

import { bars, hint, html, onTyped, percent, rovingFocus, shown } from "./parts.js";

export function startClassify(view) {
  const select = view.field("model"), editor = view.field("text"), results = view.find(".columns"), reasons = view.find(".reasons");

  const update = view.job(results, async (ask) => {
    if ((results.hidden = !editor.value.trim())) return;
    const { label, probabilities, evidence, phrases } = await ask("classify", { model: select.value, text: editor.value });
    view.find(".details").replaceChildren(html("h2", {}, label), bars(Object.entries(probabilities).map(([label, share]) => ({ label, share })).sort((a, b) => b.share - a.share)));
    reasons.replaceChildren(...(phrases ? tree(phrases, view.models[select.selectedIndex].info.labels) : weighed(evidence, label)));
  });
  rovingFocus(reasons, ".phrase");
  onTyped(editor, update, 150);
  select.addEventListener("change", update);
  update();
}

function weighed(evidence, label) {
  const rows = evidence.map(({ token, weight }) => ({ label: shown(token), share: weight, figure: weight.toFixed(2) }));
  return [html("h2", {}, `What spoke for ${label}`), rows.length ? bars(rows) : hint("No word stands out.")];
}

/** Each phrase is a bar under its words. The phrases come after their parts. */
function tree(phrases, labels) {
  const depths = [], readout = hint(`Each bar is a phrase, coloured from ${labels[0]} to ${labels.at(-1)}. Choose one to see how sure its label is.`);
  const cells = phrases.map(({ text, start, stop, label, probability }, index) => {
    const row = 1 + Math.max(0, ...depths.slice(start, stop)), side = (2 * labels.indexOf(label)) / (labels.length - 1) - 1;
    if (stop - start === 1) depths[start] = row;
    else depths.fill(row, start, stop);
    const tell = () => readout.replaceChildren(`${text}: ${label}, ${percent(probability)}`);
    const attributes = { class: `phrase${side > 0 ? " high" : ""}`, share: Math.abs(side), tabindex: index ? -1 : 0, onfocus: tell, onmouseenter: tell };
    const cell = html("span", attributes, ...(row === 1 ? [html("bdi", {}, text), html("br")] : []), label);
    cell.style.gridArea = `${row} / ${start + 1} / auto / ${stop + 1}`;
    return cell;
  });
  return [html("div", { class: "tree" }, ...cells), readout];
}
