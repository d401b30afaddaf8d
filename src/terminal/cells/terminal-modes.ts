import { printable } from '../../base/text.ts';
import { END_LINK } from './decorations.ts';

const titleSequence = (title: string): string => `\x1b]2;${printable(title)}\x1b\\`;

/** What we switch on, and how it is switched off, in the opposite order. */
const MODES: [on: string, off: string][] = [
  // Where titles cannot be saved, an empty one at least brings back the terminal's default.
  ['\x1b[22;0t', `${titleSequence('')}\x1b[23;0t`],
  // The alternate screen. It has its own stack of kitty's keyboard flags, so it comes before them.
  ['\x1b[?1049h', '\x1b[?1049l'],
  // No wrapping, so that drawing the last cell cannot scroll.
  ['\x1b[?7l', '\x1b[?7h'],
  // Bracketed paste, and reports of focus and of a change of theme.
  ['\x1b[?2004h\x1b[?1004h\x1b[?2031h', '\x1b[?2031l\x1b[?1004l\x1b[?2004l'],
  // modifyOtherKeys, which is the one that tmux knows.
  ['\x1b[>4;2m', '\x1b[>4m'],
  // kitty's unambiguous keys, with what they are under Shift and in the base layout.
  ['\x1b[>5u', '\x1b[<u'],
];
const MOUSE = {
  off: '\x1b[?1003l\x1b[?1002l\x1b[?1006l',
  buttons: '\x1b[?1003l\x1b[?1006h\x1b[?1002h',
  motion: '\x1b[?1006h\x1b[?1002h\x1b[?1003h',
};
const KEYPAD = { on: '\x1b=', off: '\x1b>' };

export const ENTER = MODES.map(([on]) => on).join('');
const MODES_OFF = MODES.map(([, off]) => off)
  .reverse()
  .join('');
export const LEAVE = `\x1b[?2026l${END_LINK}\x1b[0 q${MOUSE.off}${KEYPAD.off}${MODES_OFF}\x1b[m\x1b[?25h`;

/** What the terminal is asked for only some of the time. */
export interface TerminalModes {
  mouse: keyof typeof MOUSE;
  keypad: boolean;
  title: string;
}

/** Without `from`, the terminal may be in any of them. */
export function changeModes(from: TerminalModes | undefined, { mouse, keypad, title }: TerminalModes): string {
  return (
    (mouse === from?.mouse ? '' : MOUSE[mouse]) +
    (keypad === from?.keypad ? '' : KEYPAD[keypad ? 'on' : 'off']) +
    (title === from?.title ? '' : titleSequence(title))
  );
}
