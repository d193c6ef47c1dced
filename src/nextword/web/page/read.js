// A text coloured by how much each token surprises the model.

import { bars, hint, html, onTyped, percent, rovingFocus, shown } from "./parts.js";

const LEAST_FULL_SCALE = 8; // The most surprising token gets the deepest colour, if it has this many nats.

/** A subword piece may be only a part of a character, with no text to show. It joins the next. */
function wholeCharacters(tokens) {
  const joined = [];
  for (const [index, each] of tokens.entries()) {
    if (joined.at(-1)?.text !== "") joined.push({ ...each, index });
    else {
      const before = joined.pop(), isImpossible = before.log_prob === null || each.log_prob === null;
      joined.push({ ...before, token: each.text, text: each.text, log_prob: isImpossible ? null : before.log_prob + each.log_prob });
    }
  }
  return joined;
}

function summary({ tokens, perplexity, bits_per_byte }) {
  const unknown = tokens.filter((each) => each.oov).length, figure = (value, digits) => value.toLocaleString("en", { maximumFractionDigits: digits });
  return [
    `${figure(tokens.length)} tokens`,
    unknown && `${figure(unknown)} unknown`,
    bits_per_byte && `${figure(bits_per_byte, 2)} bits per byte`,
    perplexity && !unknown && `perplexity ${figure(perplexity, 1)}`, // Unknown words would lower it.
  ].filter(Boolean).join(", ");
}

export function startRead(view) {
  const select = view.field("model"), editor = view.field("text"), results = view.find(".columns");
  const passage = view.find(".passage"), details = view.find(".details");
  let tokens, isNormalised, pinned;

  function explain({ token, log_prob, oov, guesses, attended }) {
    const chance = log_prob === null ? "Impossible" : `${percent(Math.exp(log_prob))} · ${(-log_prob / Math.LN2).toFixed(1)} bits`;
    const earlier = attended.map(([index, share]) => ({ ...tokens.findLast((each) => each.index <= Math.max(index, 0)), share }));
    for (const span of passage.querySelectorAll(".attended")) span.classList.remove("attended");
    for (const { span } of earlier) span.classList.add("attended");
    details.replaceChildren(
      html("h2", {}, shown(token)),
      hint(oov ? `An unknown word. All such words together: ${chance}` : chance),
      ...(isNormalised ? [] : [hint("These are scores: they do not sum to one.")]),
      hint("The model's own guesses:"),
      bars(guesses.map(([guess, share]) => ({ label: shown(guess), share }))),
      ...(earlier.length ? [hint("It attended to:"), bars(earlier.map(({ token, share }) => ({ label: shown(token), share })))] : []),
    );
  }

  function pin(each) {
    pinned?.span.classList.remove("pinned");
    pinned = pinned === each ? null : each;
    pinned?.span.classList.add("pinned");
    explain(each);
  }

  function marked(each, fullScale) {
    const isEnd = each.token === "</s>";
    const [, space, word] = each.text.trim() ? each.text.match(/^(\s*)(.*)/s) : [, "", each.text];
    each.span = html("span", {
      class: `token${each.oov ? " unknown" : ""}${isEnd ? " end" : ""}`,
      share: each.oov || each.log_prob === null ? 1 : (each.log_prob / fullScale) ** 2,
      tabindex: each.index ? -1 : 0,
      onfocus: () => explain(each),
      onmouseenter: () => pinned || explain(each),
      onclick: () => pin(each),
    }, isEnd ? "↵" : word);
    return isEnd ? [each.span, each.text] : [space, each.span];
  }

  const update = view.job(results, async (ask) => {
    if (!editor.value.trim()) return (results.hidden = true);
    const reading = await ask("read", { model: select.value, text: editor.value });
    [tokens, isNormalised, pinned, results.hidden] = [wholeCharacters(reading.tokens), reading.is_normalised, null, false];
    const fullScale = Math.max(LEAST_FULL_SCALE, ...tokens.map((each) => -each.log_prob));
    passage.replaceChildren(...tokens.flatMap((each) => marked(each, fullScale)));
    view.find("output").textContent = summary(reading);
    details.replaceChildren(hint("Point at a token, click to pin it, or Tab to the text and use the arrow keys."));
  });
  rovingFocus(passage, ".token");
  onTyped(editor, update, 150);
  select.addEventListener("change", update);
  update();
}
