// Suggestions while typing, and generated text, from one model or two side by side.

import { bars, fillModels, hint, html, latest, markCurrent, onTyped, shown } from "./parts.js";
import { ask, complete } from "./server.js";

const CONTEXT = 2000, SHOWN_CONTEXT = 60, SUGGESTIONS = 8, NEW_TOKENS = 200;
const INSIDE_A_WORD = /^[\p{Cased_Letter}\p{N}]{2}$/u;

export function startWrite(panel, models) {
  const editor = panel.querySelector("textarea"), form = panel.querySelector("form");
  const context = () => editor.value.slice(0, editor.selectionStart).slice(-CONTEXT);

  /** Inserts at the caret, but only between words and if the context is still `meantFor`. */
  function insert(text, meantFor, spacesToDelete = 0) {
    const { selectionStart: start, selectionEnd: end, value } = editor;
    if (meantFor !== context() || start !== end || INSIDE_A_WORD.test(value.slice(start - 1, start + 1))) return;
    editor.focus();
    editor.setSelectionRange(start - spacesToDelete, end);
    document.execCommand("insertText", false, text); // Unlike setRangeText, this can be undone.
  }

  const columns = models.slice(0, 2).map((model) => column(models, model, context, insert));
  panel.querySelector(".columns").append(...columns.map((each) => each.card));
  const refresh = () => columns.forEach((each) => each.refresh());

  let isLeaving = false, isComposing = false;
  editor.addEventListener("compositionstart", () => (isComposing = true));
  editor.addEventListener("compositionend", () => (isComposing = false));
  onTyped(editor, refresh, 0);
  for (const name of ["keyup", "click"]) editor.addEventListener(name, () => isComposing || refresh());
  editor.addEventListener("keydown", (event) => {
    if (event.isComposing || event.keyCode === 229) return; // The input method handles this key.
    const wasLeaving = isLeaving, step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    isLeaving = event.key === "Escape";
    if (event.key === "Tab" && !event.shiftKey && !wasLeaving) columns[0].accept();
    else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
    else if (step && event.altKey) columns[0].choose(step);
    else return;
    event.preventDefault();
  });

  let isWriting = false;
  const write = latest((signal) => {
    const temperature = form.elements.temperature.valueAsNumber;
    return Promise.all(columns.map((each) => each.write(temperature, signal)));
  });
  form.addEventListener("submit", async () => {
    if (isWriting) return write.stop();
    [isWriting, form.elements.go.textContent] = [true, "Stop"];
    await write();
    [isWriting, form.elements.go.textContent] = [false, "Continue"];
  });
  refresh();
}

function column(models, first, context, insert) {
  const select = fillModels(html("select", { onchange: () => refresh() }), models);
  const list = html("div", { class: "suggestions" }), written = html("div", { class: "written", hidden: "" });
  select.value = first.name;
  let asked, pending, writtenFor, chosen = 0;

  const suggest = latest(async (signal, question) => {
    const found = await ask("suggest", question, signal).catch((error) => {
      if (!signal.aborted) asked = null; // Let the same request be retried.
      throw error;
    });
    const rows = found.map((each) => ({ label: shown(each.token), share: each.probability, onclick: () => insert(each.insert, question.text, each.delete) }));
    list.replaceChildren(rows.length ? bars(rows) : hint("The model has nothing to suggest here."));
    markCurrent(list, (chosen = 0));
    return found;
  });

  function refresh() {
    const question = { model: select.value, text: context(), top: SUGGESTIONS };
    written.hidden = writtenFor?.prompt !== question.text || writtenFor.model !== question.model;
    if (asked !== (asked = JSON.stringify(question))) pending = suggest(question);
    return pending;
  }

  return {
    card: html("div", { class: "card" }, html("label", {}, "Model", select), written, list),
    refresh,
    choose(step) {
      const count = list.querySelectorAll(".bar").length || 1;
      markCurrent(list, (chosen = (chosen + step + count) % count));
    },
    async accept() { // The latest response may still be pending.
      const text = context(), suggestion = (await refresh())?.[chosen];
      if (suggestion) insert(suggestion.insert, text, suggestion.delete);
    },
    async write(temperature, signal) {
      const prompt = context(), added = html("span", { class: "added" });
      writtenFor = { model: select.value, prompt };
      const tail = (prompt.length > SHOWN_CONTEXT ? "…" : "") + [...prompt].slice(-SHOWN_CONTEXT).join("");
      const use = html("button", { type: "button", onclick: () => insert(added.textContent, prompt) }, "Use this");
      written.replaceChildren(html("p", {}, html("span", { class: "prompt" }, tail), added), use);
      written.hidden = false;
      for await (const piece of complete({ ...writtenFor, temperature, max_tokens: NEW_TOKENS }, signal)) {
        added.append(piece);
      }
      if (!added.textContent) use.replaceWith(hint("The model ends the sentence here."));
    },
  };
}
