import type { MouseEvent } from '../../protocol/panes/methods.ts';

const REPORT = /^\x1b\[<(\d{1,5});(-?\d{1,5});(-?\d{1,5})([Mm])$/;
const BUTTONS = ['left', 'middle', 'right', 'none'] as const;
const WHEEL = ['wheel-up', 'wheel-down', 'wheel-left', 'wheel-right'] as const;
const Bit = { shift: 4, alt: 8, ctrl: 16, motion: 32, wheel: 64, sideButton: 128 };

/** Undefined for anything but a report in the SGR encoding. */
export function mouseEventIn(key: string): MouseEvent | undefined {
  if (!key.startsWith('\x1b[<')) return undefined;
  const [, bits, column, row, end] = REPORT.exec(key) ?? [];
  if (!end) return undefined;
  const code = Number(bits);
  const has = (bit: number): boolean => (code & bit) !== 0;
  return {
    kind: has(Bit.motion) ? 'move' : end === 'M' ? 'press' : 'release',
    button: has(Bit.sideButton) ? 'none' : ((has(Bit.wheel) ? WHEEL : BUTTONS)[code & 3] ?? 'none'),
    x: Number(column) - 1,
    y: Number(row) - 1,
    shift: has(Bit.shift),
    alt: has(Bit.alt),
    ctrl: has(Bit.ctrl),
  };
}
