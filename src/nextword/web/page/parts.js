// Shared parts of the views. Text enters the page only as text nodes, never as markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "share") element.style.setProperty("--share", Math.max(0, Math.min(1, value)));
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const hint = (text) => html("p", { class: "hint" }, text);

export function percent(share) {
  if (share === 0 || share >= 0.001) return `${(100 * share).toFixed(1)}%`;
  return `1 in ${share > 1e-12 ? Math.round(1 / share).toLocaleString("en") : (1 / share).toExponential(0)}`;
}

/** Shows white space and sentence ends as symbols. */
export const shown = (token) =>
  token === "</s>" || token === "\n" ? "↵" : token.trim() ? token : token.replace(/\s/g, "␣");

/** Draws a bar for each {label, share, figure, onclick}. The largest share fills its row. */
export function bars(rows) {
  const largest = Math.max(...rows.map((row) => row.share)) || 1;
  const items = rows.map(({ label, share, figure = percent(share), onclick }) => {
    const attributes = { class: "bar", share: share / largest, ...(onclick && { onclick, type: "button" }) };
    const cells = [html("bdi", {}, label), html("span", {}, figure)];
    return html("li", {}, html(onclick ? "button" : "div", attributes, ...cells));
  });
  return html("ol", { class: "bars" }, ...items);
}

export function markCurrent(container, index) {
  container.querySelectorAll(".bar").forEach((bar, at) => bar.setAttribute("aria-current", at === index));
}

/** Maps the range of `values` linearly onto [from, to]. */
export function scale(values, from, to) {
  const least = Math.min(...values), span = Math.max(...values) - least;
  return (value) => from + (to - from) * (span ? (value - least) / span : 0.5);
}

/** Calls back once typing pauses, but not while an input method is still composing. */
export function onTyped(field, callback, milliseconds) {
  let timer;
  const onInput = (event) => {
    clearTimeout(timer);
    if (event.isComposing) return;
    if (milliseconds) timer = setTimeout(callback, milliseconds);
    else callback();
  };
  field.addEventListener("input", onInput);
  field.addEventListener("compositionend", onInput);
}

/** Arrow keys, Home and End move the focus among items that share one tab stop. */
export function rovingFocus(container, selector) {
  container.addEventListener("keydown", (event) => {
    const items = [...container.querySelectorAll(selector)], at = items.indexOf(event.target);
    const next = items[{ ArrowLeft: at - 1, ArrowUp: at - 1, ArrowRight: at + 1, ArrowDown: at + 1, Home: 0, End: items.length - 1 }[event.key]];
    if (!next || event.altKey) return;
    event.preventDefault();
    next.focus();
  });
  container.addEventListener("focusin", (event) => {
    container.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
    event.target.tabIndex = 0;
  });
}
