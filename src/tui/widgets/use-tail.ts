import { clamp } from 'es-toolkit';
import { useState } from 'react';
import type { Size } from '../../protocol/api.ts';
import type { Run } from '../../protocol/screen.ts';
import { glyphsOf, wrap } from '../../terminal/cells/spans.ts';
import { type Binding, scrollKeys } from './keys.tsx';

interface Tail {
  /** The user has scrolled back, so new lines should wait. */
  isHeld: boolean;
  over(lines: string[], rows: number): { keys: Binding[]; draw(size: Size): Run[][] };
}

/** Long lines wrap, and only those in view are measured. */
function tailOf(lines: string[], { columns, rows }: Size): Run[][] {
  const wrapped = lines.slice(-rows).flatMap((line) => wrap(glyphsOf([[line]]), columns));
  return wrapped.slice(-rows);
}

/** Scrolls a program's output, which is shown from its end. It goes back there for each new `subject`. */
export function useTail(subject: string): Tail {
  const [scrolled, setScrolled] = useState({ subject, linesFromEnd: 0 });
  if (scrolled.subject !== subject) setScrolled({ subject, linesFromEnd: 0 });
  const over: Tail['over'] = (lines, rows) => {
    const furthest = Math.max(0, lines.length - Math.ceil(rows / 2));
    const linesFromEnd = Math.min(scrolled.linesFromEnd, furthest);
    const scrollBy = (by: number): void =>
      setScrolled({ subject, linesFromEnd: clamp(linesFromEnd - by, 0, furthest) });
    return {
      keys: scrollKeys(rows - 1, scrollBy, lines.length > rows ? 'scroll' : undefined),
      draw: (size) => tailOf(lines.slice(0, lines.length - linesFromEnd), size),
    };
  };
  return { isHeld: scrolled.linesFromEnd > 0, over };
}
