// Suggestions while typing, and generated text, from one model or two side by side.

import { Editor } from "./editor.js";
import { bars, hint, html, markCurrent, onTyped, shown } from "./parts.js";
import { ask, complete } from "./server.js";
import { numberIn } from "./view.js";

const CONTEXT = 2000, SHOWN_CONTEXT = 60, SUGGESTIONS = 8, NEW_TOKENS = 200;

export function startWrite(view) {
  const field = view.field("text"), editor = new Editor(field), temperature = view.field("temperature");
  const form = view.find("form"), button = form.elements.go;
  const refresh = () => editor.composition || columns.forEach((each) => each.refresh());
  const columns = view.models.slice(0, 2).map((_, index) => column(view, index, editor, refresh));

  let isLeaving = false, accepting;
  onTyped(field, () => (editor.tidy(), refresh()), 0);
  for (const name of ["keyup", "click", "selectionchange"]) field.addEventListener(name, refresh);
  field.addEventListener("keydown", (event) => {
    if (event.isComposing || event.keyCode === 229) return; // The input method handles this key.
    const wasLeaving = isLeaving, step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    isLeaving = event.key === "Escape";
    if (event.key === "Tab" && !event.shiftKey && !wasLeaving) {
      const turn = (accepting = accepting?.then(columns[0].accept) ?? columns[0].accept());
      turn.then(() => turn === accepting && (accepting = null));
    } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
    else if (step && event.altKey) columns[0].choose(step);
    else return;
    event.preventDefault();
  });

  const write = view.job(form, (_, signal) => Promise.all(columns.map((each) => each.write(numberIn(temperature), signal))), { retries: false });
  form.addEventListener("submit", async () => {
    if (button.textContent === "Stop") return write.stop();
    button.textContent = "Stop";
    await write();
    button.textContent = "Continue";
  });
  refresh();
}

function column(view, index, editor, refreshAll) {
  const list = html("div", { class: "suggestions" }), written = html("div", { class: "written", hidden: "" });
  const chooser = html("label", {}, "Model", html("select", { name: `model${index}`, "data-first": index, onchange: refreshAll }));
  view.find(".columns").append(html("div", { class: "card" }, chooser, written, list));
  const select = view.field(`model${index}`);
  const questionAt = (place) => ({ model: select.value, text: place.before.slice(-CONTEXT), top: SUGGESTIONS });
  const situation = () => JSON.stringify([select.value, editor.place()?.before]);
  let asked, writtenFor, found = [], chosen = 0;

  /** The list may not have arrived yet. Then it is asked for anew, so that typing on cannot abort it. */
  async function accept(at = chosen) {
    refresh();
    const place = editor.place(), isShown = !list.dataset.stale;
    const suggestion = place && (isShown ? found[at] : (await ask("suggest", questionAt(place)).catch(() => []))[0]);
    if (suggestion) await editor.insert(place, suggestion.insert, suggestion.delete);
    refreshAll();
  }

  const suggest = view.job(list, async (ask) => {
    const place = editor.place();
    found = place ? await ask("suggest", questionAt(place)) : [];
    const rows = found.map((each, at) => ({ label: shown(each.token), share: each.probability, onclick: () => list.dataset.stale || accept(at) }));
    list.replaceChildren(rows.length ? bars(rows) : hint(place ? "The model has nothing to suggest here." : "Select only one word to replace it."));
    markCurrent(list, (chosen = 0));
  });

  function refresh() {
    written.hidden = writtenFor !== situation();
    if (asked !== (asked = situation())) suggest();
  }

  return {
    refresh,
    accept: () => accept(),
    choose(step) {
      markCurrent(list, (chosen = (chosen + step + found.length) % found.length || 0));
    },
    async write(temperature, signal) {
      const place = editor.place();
      if (!place) throw new Error("Put the caret where the text should go on.");
      const { model, text: prompt } = questionAt(place), added = html("span", { class: "added" }), note = hint("");
      const tail = (prompt.length > SHOWN_CONTEXT ? "…" : "") + [...prompt].slice(-SHOWN_CONTEXT).join("");
      const insert = () => editor.insert({ ...place, old: "", after: editor.field.value.slice(place.before.length) }, added.textContent);
      const use = html("button", { type: "button", onclick: insert }, "Use this");
      written.replaceChildren(html("p", {}, html("span", { class: "prompt" }, tail), added), note, use);
      [writtenFor, written.hidden] = [situation(), false];
      let reason;
      try {
        for await (const piece of complete({ model, prompt, temperature, max_tokens: NEW_TOKENS }, signal)) {
          added.append(piece.text);
          reason = piece.finish_reason;
        }
      } finally {
        use.hidden = !added.textContent;
        if (reason !== "stop") note.append("This was cut short.");
        else if (use.hidden) note.append("The model ends the sentence here.");
      }
    },
  };
}
