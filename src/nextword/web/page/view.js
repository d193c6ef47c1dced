// What all the views share: remembered fields, and jobs with their errors, warnings and retries.

import { html } from "./parts.js";
import { ask, Unreachable } from "./server.js";

export const RETRY_MILLISECONDS = 1500;

export class View {
  #messages = new Map();

  constructor(panel, models) {
    Object.assign(this, { panel, models, toast: html("p", { class: "problem", role: "alert" }) });
    panel.append(this.toast);
  }

  find(selector) {
    return this.panel.querySelector(selector);
  }

  /** Returns the named field. Its value outlasts a reload, but never leaves this tab. */
  field(name) {
    const field = this.find(`[name="${name}"]`), key = `${this.panel.id}.${name}`, saved = sessionStorage.getItem(key);
    const choices = field.options && this.models.map((model) => model.name);
    field.options && field.append(...this.models.map(({ name, description }) => html("option", { value: name }, `${name} · ${description}`)));
    if (choices) field.selectedIndex = field.dataset.first ?? 0;
    if (saved !== null && (!choices || choices.includes(saved))) field.value = saved;
    field.addEventListener("input", () => sessionStorage.setItem(key, field.value));
    return field;
  }

  /** Wraps `work(ask, signal)`, which fills `region`. Each call aborts the one before.
   * The region is marked as stale until it shows the latest answer. */
  job(region, work, { retries = true, advice = () => [] } = {}) {
    let running, timer;
    const start = async () => {
      start.stop();
      const { signal } = (running = new AbortController()), warnings = new Set();
      region.dataset.stale ||= "waiting";
      try {
        await work((path, question) => ask(path, question, signal, warnings), signal);
        if (signal.aborted) return;
        delete region.dataset.stale;
        this.tell(start, [...warnings].join(" "));
      } catch (error) {
        if (signal.aborted) return;
        region.dataset.stale = "failed";
        this.tell(start, error.message, ...advice(error));
        if (error instanceof Unreachable) timer = setTimeout(retries ? start : () => this.#watch(start), RETRY_MILLISECONDS);
      }
    };
    start.stop = () => (clearTimeout(timer), running?.abort());
    return start;
  }

  /** Each job has one message at a time. The latest is shown. */
  tell(job, ...message) {
    this.#messages.delete(job);
    if (message[0]) this.#messages.set(job, message);
    this.toast.replaceChildren(...([...this.#messages.values()].at(-1) ?? []));
  }

  #watch(job) {
    ask("models").then(() => this.tell(job), () => setTimeout(() => this.#watch(job), RETRY_MILLISECONDS));
  }
}

export function setValue(field, value) {
  field.value = value;
  field.dispatchEvent(new Event("input"));
}

export function numberIn(field) {
  if (field.validity.valid) return field.valueAsNumber;
  const kind = field.step === "any" ? "number" : "whole number";
  throw new Error(`${field.labels[0].textContent.trim()} must be a ${kind} from ${field.min} to ${field.max}.`);
}
