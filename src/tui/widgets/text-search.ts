import { escapeRegExp } from 'es-toolkit';
import type { Range } from '../../terminal/cells/text.ts';

/** Looks for literal text, and minds its case only if it has a capital. */
export class TextSearch {
  private readonly pattern: RegExp;

  constructor(readonly text: string) {
    this.pattern = new RegExp(escapeRegExp(text), /\p{Lu}/u.test(text) ? 'gu' : 'giu');
  }

  /** -1 if it is not there. */
  firstIn(text: string): number {
    return text.search(this.pattern);
  }

  rangesIn(text: string, from = 0, to = text.length): Range[] {
    const found = text.slice(from, to).matchAll(this.pattern);
    return Array.from(found, ({ 0: { length }, index }): Range => [from + index, from + index + length]);
  }
}
