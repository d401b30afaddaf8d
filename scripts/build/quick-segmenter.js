// Stands in for Intl.Segmenter in the bundle. The first real one takes about 10 ms to make, and Ink has it walk every line.
import { isOneColumnEach } from '../../src/terminal/cells/one-column.ts';

const { Segmenter } = Intl;

export class QuickSegmenter {
  #given;
  #real;

  constructor(locales, options) {
    this.#given = { locales, options };
  }

  segment(input) {
    const { locales, options } = this.#given;
    const isByGrapheme = (options?.granularity ?? 'grapheme') === 'grapheme';
    if (isByGrapheme && isOneColumnEach(input.replaceAll('\x1b', ''))) {
      const segments = input.split('').map((segment, index) => ({ segment, index, input }));
      return Object.assign(segments, { containing: (index) => segments[index] });
    }
    this.#real ??= new Segmenter(locales, options);
    return this.#real.segment(input);
  }
}

export { QuickSegmenter as 'Intl.Segmenter' };
