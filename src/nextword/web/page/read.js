// A text coloured by how much each token surprises the model.

import { bars, fillModels, hint, html, latest, onTyped, percent, rovingFocus, shown } from "./parts.js";
import { ask } from "./server.js";

const MOST_SURPRISE = 12; // This many nats get the deepest colour.

/** A subword piece may be only a part of a character, with no text to show. It joins the next. */
function wholeCharacters(tokens) {
  const joined = [];
  for (const each of tokens) {
    if (joined.at(-1)?.text !== "") joined.push(each);
    else {
      const before = joined.pop(), isImpossible = before.log_prob === null || each.log_prob === null;
      joined.push({ ...each, token: each.text, guesses: before.guesses, log_prob: isImpossible ? null : before.log_prob + each.log_prob });
    }
  }
  return joined;
}

export function startRead(panel, models) {
  const select = fillModels(panel.querySelector("select"), models), editor = panel.querySelector("textarea");
  const passage = panel.querySelector(".passage"), details = panel.querySelector(".details");

  function explain({ token, log_prob, oov, guesses }, isNormalised) {
    const chance = log_prob === null ? "Impossible" : `${percent(Math.exp(log_prob))} · ${(-log_prob / Math.LN2).toFixed(1)} bits`;
    details.replaceChildren(
      html("h2", {}, shown(token)),
      hint(oov ? `An unknown word. Any such word: ${chance}` : chance),
      ...(isNormalised ? [] : [hint("These are scores: they do not sum to one.")]),
      hint("The model's own guesses:"),
      bars(guesses.map(([guess, share]) => ({ label: shown(guess), share }))),
    );
  }

  function marked(each, index, isNormalised) {
    const isEnd = each.token === "</s>", tell = () => explain(each, isNormalised);
    const [, space, word] = each.text.trim() ? each.text.match(/^(\s*)(.*)/s) : [, "", each.text];
    const span = html("span", {
      class: `token${each.oov ? " unknown" : ""}${isEnd ? " end" : ""}`,
      share: each.log_prob === null ? 1 : -each.log_prob / MOST_SURPRISE,
      tabindex: index ? -1 : 0,
      onfocus: tell,
      onmouseenter: tell,
    }, isEnd ? "↵" : word);
    return isEnd ? [span, each.text] : [space, span];
  }

  const update = latest(async (signal) => {
    const { tokens, perplexity, is_normalised } = await ask("read", { model: select.value, text: editor.value }, signal);
    panel.querySelector(".columns").hidden = !editor.value.trim();
    passage.replaceChildren(...wholeCharacters(tokens).flatMap((each, index) => marked(each, index, is_normalised)));
    const figure = perplexity ? `, perplexity ${perplexity.toLocaleString("en", { maximumFractionDigits: 1 })}` : "";
    panel.querySelector("output").textContent = `${tokens.length.toLocaleString("en")} tokens${figure}`;
    details.replaceChildren(hint("Point at a token, or Tab to the text and use the arrow keys."));
  }, panel);
  rovingFocus(passage, ".token");
  onTyped(editor, update, 150);
  select.addEventListener("change", update);
}
