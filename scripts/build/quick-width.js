// Stands in for string-width in the bundle. To load that and compile its emoji patterns takes as long as Node's own
// start, and most screens and tables never need it.
import { isOneColumnEach } from '../../src/terminal/cells/one-column.ts';

const STYLES = /\x1b\[[\d;]*m/g;

export default function stringWidth(text, options) {
  const plain = typeof text === 'string' && !options ? text.replace(STYLES, '') : undefined;
  if (plain !== undefined && isOneColumnEach(plain)) return plain.length;
  return require('string-width').default(text, options);
}
