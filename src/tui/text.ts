import stringWidth from 'string-width';
import { printable } from '../base/text.ts';

const segmenter = new Intl.Segmenter();

export function graphemes(text: string): string[] {
  return Array.from(segmenter.segment(text), ({ segment }) => segment);
}

/** Printable text of at most `columns`, with an ellipsis where it was cut. */
export function fit(text: string, columns: number): string {
  const safe = printable(text);
  if (stringWidth(safe) <= columns) return safe;
  let kept = '';
  let width = 0;
  for (const { segment } of segmenter.segment(safe)) {
    width += stringWidth(segment);
    if (width > columns - 1) break;
    kept += segment;
  }
  return columns > 0 ? `${kept}…` : '';
}
