import { clamp, invert } from 'es-toolkit';
import type { Size } from '../../protocol/api.ts';
import type { CellSize, MouseEvent } from '../../protocol/methods/panes.ts';

/** Mostly in xterm's words. Tracking is mode 9, 1000, 1002 or 1003, and an encoding 1005, 1006, 1015 or 1016. */
export interface MouseModes {
  tracking: 'NONE' | 'X10' | 'VT200' | 'DRAG' | 'ANY';
  encoding: 'DEFAULT' | 'UTF8' | 'SGR' | 'DECIMAL' | 'SGR_PIXELS';
}

const BUTTONS: Record<MouseEvent['button'], number> = {
  ...{ left: 0, middle: 1, right: 2, none: 3 },
  ...{ 'wheel-up': 64, 'wheel-down': 65, 'wheel-left': 66, 'wheel-right': 67 },
};
const BUTTON_BY_CODE = invert(BUTTONS);
/** The bits of a report that tell the button. The highest is for side buttons, which count as none. */
const BUTTON_BITS = 0b11000011;
const Flag = { shift: 4, alt: 8, ctrl: 16, motion: 32 } as const;
/** The older encodings add this to each number, to keep it clear of the control characters. */
const OFFSET = 32;
const LARGEST = { DEFAULT: 0xff, UTF8: 0x7ff };
const SGR_REPORT = /^\x1b\[<(\d{1,5});(-?\d{1,5});(-?\d{1,5})([Mm])$/;

function isTracked({ kind, button }: MouseEvent, tracking: MouseModes['tracking']): boolean {
  const isWheel = button.startsWith('wheel');
  if (tracking === 'NONE' || (isWheel && kind !== 'press')) return false;
  if (tracking === 'X10') return kind === 'press' && !isWheel;
  return kind !== 'move' || tracking === 'ANY' || (tracking === 'DRAG' && button !== 'none');
}

function flagsOf({ kind, shift, alt, ctrl }: MouseEvent): number {
  return (shift ? Flag.shift : 0) | (alt ? Flag.alt : 0) | (ctrl ? Flag.ctrl : 0) | (kind === 'move' ? Flag.motion : 0);
}

/** Undefined for an event that the program has not asked for. One beyond the pane counts as at its edge. */
export function encodeMouse(
  event: MouseEvent,
  { tracking, encoding }: MouseModes,
  size: Size,
  cell: CellSize,
): Buffer | undefined {
  if (!isTracked(event, tracking)) return undefined;
  const isRelease = event.kind === 'release';
  const flags = tracking === 'X10' ? 0 : flagsOf(event);
  const [width, height] = encoding === 'SGR_PIXELS' ? [cell.width, cell.height] : [1, 1];
  const x = clamp(event.x, 0, size.columns - 1) * width + Math.ceil(width / 2);
  const y = clamp(event.y, 0, size.rows - 1) * height + Math.ceil(height / 2);
  if (encoding === 'SGR' || encoding === 'SGR_PIXELS')
    return Buffer.from(`\x1b[<${BUTTONS[event.button] | flags};${x};${y}${isRelease ? 'm' : 'M'}`);
  const code = BUTTONS[isRelease ? 'none' : event.button] | flags;
  if (encoding === 'DECIMAL') return Buffer.from(`\x1b[${code + OFFSET};${x};${y}M`);
  const report = String.fromCharCode(...[code, x, y].map((each) => Math.min(each + OFFSET, LARGEST[encoding])));
  return Buffer.from(`\x1b[M${report}`, encoding === 'UTF8' ? 'utf8' : 'latin1');
}

/** Undefined for anything but a report in the SGR encoding. */
export function mouseEventIn(key: string): MouseEvent | undefined {
  if (!key.startsWith('\x1b[<')) return undefined;
  const [, bits, column, row, end] = SGR_REPORT.exec(key) ?? [];
  if (!end) return undefined;
  const code = Number(bits);
  const has = (bit: number): boolean => (code & bit) !== 0;
  return {
    kind: has(Flag.motion) ? 'move' : end === 'M' ? 'press' : 'release',
    button: BUTTON_BY_CODE[code & BUTTON_BITS] ?? 'none',
    x: Number(column) - 1,
    y: Number(row) - 1,
    shift: has(Flag.shift),
    alt: has(Flag.alt),
    ctrl: has(Flag.ctrl),
  };
}
