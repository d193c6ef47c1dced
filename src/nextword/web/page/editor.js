// A text area that takes suggestions, and spaces them as a person would.

const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\u3000-\\u303f\\uff00-\\uffef";
const NO_SPACE_BEFORE = new RegExp(`^(?:[\\s\\p{Pe}\\p{Pf}.,;:!?%…${UNSPACED}]|'(?:$|s\\b))`, "u");
const NO_SPACE_AFTER = new RegExp(`(?:^|[\\s\\p{Ps}\\p{Pi}${UNSPACED}])$`, "u");
const LETTER = `(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}]`;
const IN_A_WORD = new RegExp(`${LETTER}$`, "u"), REST_OF_A_WORD = new RegExp(`^(?:${LETTER})*`, "u");

/** Returns `left`, with a space at its end only if one belongs between it and `right`. */
function spacedFor(left, right) {
  if (!right) return left;
  const bare = left.replace(/ $/, "");
  return NO_SPACE_BEFORE.test(right) || NO_SPACE_AFTER.test(bare.slice(-2)) ? bare : `${bare} `;
}

export class Editor {
  #spaced; // The text up to a space that the user did not type.

  constructor(field) {
    this.field = field;
    field.addEventListener("compositionstart", () => {
      this.composition = new Promise((done) => field.addEventListener("compositionend", () => done((this.composition = null)), { once: true }));
    });
  }

  /** Where a suggestion would go: it replaces `old`, a selected word or the rest of one. */
  place() {
    const { value, selectionStart, selectionEnd } = this.field, selected = value.slice(selectionStart, selectionEnd);
    if (/\S\s+\S/.test(selected)) return null;
    const start = selected.trim() ? selectionStart + selected.search(/\S/) : selectionEnd, before = value.slice(0, start);
    const old = selected.trim() || (IN_A_WORD.test(before.slice(-2)) ? value.slice(start).match(REST_OF_A_WORD)[0] : "");
    return { before, old, after: value.slice(start + old.length) };
  }

  /** Anything that was typed at the place since then is kept, after the new text. */
  async insert({ before, old, after }, text, spacesToDelete = 0) {
    await this.composition;
    const { value } = this.field, end = value.length - after.length;
    if (!value.startsWith(before) || !value.endsWith(after) || end < before.length) return;
    const middle = value.slice(before.length, end), typed = middle.endsWith(old) ? middle.slice(0, middle.length - old.length) : middle;
    const kept = before.slice(0, before.length - spacesToDelete), wantsSpace = !typed && text.endsWith(" ");
    const upToCaret = typed ? spacedFor(kept + text, typed) + typed : spacedFor(kept + text, after);
    const start = Math.min(kept.length, upToCaret.length);
    this.#replace(start, end, upToCaret.slice(start), +(wantsSpace && after[0] === " "));
    this.#spaced = wantsSpace ? this.field.value.slice(0, this.field.selectionStart) : null;
  }

  /** Takes back the space after a suggestion if what was typed next, such as a comma, wants none. */
  tidy() {
    const { value, selectionEnd: caret } = this.field, spaced = this.#spaced;
    this.#spaced = null;
    if (!spaced?.endsWith(" ") || !value.startsWith(spaced)) return;
    const typed = value.slice(spaced.length, caret), gap = /^\S/.test(value.slice(caret)) && /\S$/.test(typed) ? " " : "";
    if (NO_SPACE_BEFORE.test(typed)) this.#replace(spaced.length - 1, caret, typed + gap, -gap.length);
  }

  #replace(start, end, text, caretShift) {
    this.#spaced = null;
    this.field.focus();
    this.field.setSelectionRange(start, end);
    if (text || end > start) document.execCommand("insertText", false, text); // Unlike setRangeText, this can be undone.
    this.field.selectionStart = this.field.selectionEnd = start + text.length + caretShift;
  }
}
