// Shows a tab for each view that has a suitable model.

import { startClassify } from "./classify.js";
import { startModel } from "./model.js";
import { html, rovingFocus } from "./parts.js";
import { startRead } from "./read.js";
import { ask, rememberToken, Unreachable } from "./server.js";
import { startTranslate } from "./translate.js";
import { RETRY_MILLISECONDS, View } from "./view.js";
import { startWords } from "./words.js";
import { startWrite } from "./write.js";

const VIEWS = [
  { id: "write", title: "Write", ability: "language", start: startWrite },
  { id: "read", title: "Read", ability: "language", start: startRead },
  { id: "words", title: "Words", ability: "vectors", start: startWords },
  { id: "translate", title: "Translate", ability: "translation", start: startTranslate },
  { id: "classify", title: "Classify", ability: "classification", start: startClassify },
  { id: "model", title: "Model", start: startModel },
];

function showViews(allModels) {
  const views = VIEWS.map((view) => ({
    ...view,
    models: allModels.filter((model) => !view.ability || model.ability === view.ability),
    panel: document.getElementById(view.id),
  })).filter((view) => view.models.length);

  function open(chosen) {
    for (const view of views) {
      view.panel.hidden = view !== chosen;
      view.tab.setAttribute("aria-selected", view === chosen);
      view.tab.tabIndex = view === chosen ? 0 : -1;
    }
    if (document.activeElement.matches("nav button")) chosen.tab.focus(); // After Back, the old tab would reopen its view.
    chosen.start?.(new View(chosen.panel, chosen.models)); // A panel must be visible to be measured.
    chosen.start = null;
  }

  for (const view of views) {
    const choose = () => view.panel.hidden && ((location.hash = `#/${view.id}`), open(view));
    const attributes = { role: "tab", id: `${view.id}-tab`, "aria-controls": view.id };
    view.tab = html("button", { ...attributes, onclick: choose, onfocus: choose }, view.title);
    view.panel.setAttribute("aria-labelledby", view.tab.id);
  }
  const nav = document.querySelector("nav");
  nav.append(...views.map((view) => view.tab));
  rovingFocus(nav, "button");
  const openNamed = () => open(views.find((view) => location.hash === `#/${view.id}`) ?? views[0]);
  addEventListener("hashchange", openNamed);
  openNamed();
  document.querySelector("section:not([hidden]) textarea")?.focus();
}

const signIn = document.querySelector("#sign-in"), problem = document.querySelector("main > .problem");

async function begin() {
  try {
    const models = await ask("models");
    [signIn.hidden, problem.textContent] = [true, ""];
    showViews(models);
  } catch (error) {
    if (error instanceof Unreachable) setTimeout(begin, RETRY_MILLISECONDS);
    if (error.status !== 401) return problem.replaceChildren(error.message);
    problem.textContent = signIn.hidden ? "" : "That is not this server's token.";
    signIn.hidden = false;
    signIn.elements.token.focus();
  }
}

signIn.addEventListener("submit", () => {
  rememberToken(signIn.elements.token.value);
  begin();
});
for (const form of document.forms) form.addEventListener("submit", (event) => event.preventDefault());
begin();
