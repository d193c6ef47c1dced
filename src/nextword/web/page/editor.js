// A text area that takes suggestions, and spaces them as a person would.

const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\u3000-\\u303f\\uff00-\\uffef";
const NO_SPACE_BEFORE = new RegExp(`^(?:[\\s\\p{Pe}\\p{Pf}.,;:!?%…${UNSPACED}]|'(?:$|s\\b))`, "u");
const NO_SPACE_AFTER = new RegExp(`(?:^|[\\s\\p{Ps}\\p{Pi}${UNSPACED}])$`, "u");
const LETTER = `(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}]`;
const IN_A_WORD = new RegExp(`${LETTER}$`, "u"), REST_OF_A_WORD = new RegExp(`^(?:${LETTER})*`, "u");

/** Returns `left`, with a space at its end only if one belongs between it and `right`. */
function spacedFor(left, right) {
  if (!right) return left;
  const bare = left.replace(/ $/, ""), closesQuote = right[0] === '"' && bare.split('"').length % 2 === 0;
  return closesQuote || NO_SPACE_BEFORE.test(right) || NO_SPACE_AFTER.test(bare.slice(-2)) ? bare : `${bare} `;
}

export class Editor {
  #seam; // This holds the text on each side of the caret, just after a suggestion that wants a space.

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
    const upToCaret = typed ? spacedFor(kept + text, typed) + typed : spacedFor(kept + text, after.split("\n", 1)[0]);
    const start = Math.min(kept.length, upToCaret.length);
    this.#replace(start, end, upToCaret.slice(start), +(wantsSpace && after[0] === " "));
    const { value: edited, selectionStart: caret } = this.field;
    if (wantsSpace) this.#seam = [edited.slice(0, caret), edited.slice(caret)];
  }

  /** Spaces what was typed just after a suggestion: a comma joins it, and a word stands apart. */
  tidy() {
    const { value, selectionEnd: caret } = this.field, [left, right] = this.#seam ?? [];
    this.#seam = null;
    if (!left || caret <= left.length || !value.startsWith(left) || value.slice(caret) !== right) return;
    const typed = value.slice(left.length, caret), upToCaret = spacedFor(left, typed) + typed;
    const gap = typed === " " ? /^[\p{L}\p{N}]/u.test(right) : spacedFor(upToCaret, right).length > upToCaret.length;
    const start = Math.min(left.length, upToCaret.length - typed.length);
    if (gap || upToCaret !== left + typed) this.#replace(start, caret, upToCaret.slice(start) + (gap ? " " : ""), -gap);
  }

  #replace(start, end, text, caretShift) {
    this.#seam = null;
    this.field.focus();
    this.field.setSelectionRange(start, end);
    if (text || end > start) document.execCommand("insertText", false, text); // Unlike setRangeText, this can be undone.
    this.field.selectionStart = this.field.selectionEnd = start + text.length + caretShift;
  }
}
