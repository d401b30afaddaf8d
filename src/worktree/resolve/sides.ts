import { mapValues } from 'es-toolkit';

/** The three versions that a merge starts from. */
export type Sides<T = string> = Record<'base' | 'ours' | 'theirs', T>;

const BOM = '\uFEFF';

/** Of a value that at most one side has changed. */
export function changedOne<T>({ base, ours, theirs }: Sides<T>): T {
  return ours === base ? theirs : ours;
}

function count(text: string, part: string): number {
  return text.split(part).length - 1;
}

/** How an editor has saved three versions of a file. */
export interface Saved {
  /** With no byte-order mark, and a plain newline after each line. */
  plain: Sides;
  /** Saves a plain text in the same way. */
  save(text: string): string;
}

export function asSaved(sides: Sides): Saved {
  const agreed = (test: (text: string) => boolean): boolean =>
    sides.base === '' ? test(sides.ours) : changedOne(mapValues(sides, test));
  // To even out a file that has both endings would change lines that neither side did.
  const isMixed = sides.base.includes('\r\n') && /(?<!\r)\n/.test(sides.base);
  const hasBom = agreed((text) => text.startsWith(BOM));
  const isCrlf = !isMixed && agreed((text) => count(text, '\r\n') * 2 > count(text, '\n'));
  const isOpen = agreed((text) => /[^\n]/.test(text.slice(-1)));
  return {
    plain: mapValues(sides, (text) => {
      const lines = (isMixed ? text : text.replaceAll('\r\n', '\n')).slice(text.startsWith(BOM) ? 1 : 0);
      return lines === '' || lines.endsWith('\n') ? lines : `${lines}\n`;
    }),
    save(text) {
      const lines = isOpen ? text.replace(/\r?\n$/, '') : text;
      return (hasBom ? BOM : '') + (isCrlf ? lines.replace(/\r?\n/g, '\r\n') : lines);
    },
  };
}
