import stringWidth from 'string-width';
import { printable } from '../../base/text.ts';
import { isOneColumnEach } from './one-column.ts';

const segmenter = new Intl.Segmenter();

export type Range = [start: number, end: number];

export function widthOf(text: string): number {
  return isOneColumnEach(text) ? text.length : stringWidth(text);
}

export function graphemes(text: string): string[] {
  return Array.from(segmenter.segment(text), ({ segment }) => segment);
}

/** Printable text of at most `columns`, with an ellipsis where it was cut. */
export function fit(text: string, columns: number, cut: 'start' | 'end' = 'end'): string {
  const safe = printable(text);
  if (widthOf(safe) <= columns) return safe;
  if (columns <= 0) return '';
  const glyphs = cut === 'end' ? graphemes(safe) : graphemes(safe).reverse();
  let width = 1;
  const end = glyphs.findIndex((glyph) => {
    width += widthOf(glyph);
    return width > columns;
  });
  const kept = glyphs.slice(0, end);
  return cut === 'end' ? `${kept.join('')}…` : `…${kept.reverse().join('')}`;
}

/** Cut or filled to just that width. */
export function padded(text: string, columns: number): string {
  const fitted = fit(text, columns);
  return fitted + ' '.repeat(columns - widthOf(fitted));
}
