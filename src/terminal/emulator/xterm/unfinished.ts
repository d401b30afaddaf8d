import type { Core } from './internals.ts';

/** A longer sequence is not carried over whole. Only the clipboard's can usefully be so long. */
const MAX_CHARS = 1 << 20;
/** Of xterm's parser. */
const State = { ground: 0, osc: 8 } as const;
/** ESC, and the C1 forms of DCS, SOS, CSI, OSC, PM and APC. Each ends whatever sequence was under way. */
const INTRODUCERS = new Set([0x1b, 0x90, 0x98, 0x9b, 0x9d, 0x9e, 0x9f]);
/** Its rest is read and ignored. */
const MEANINGLESS_OSC = '\x1b]!';

/** The start of the escape sequence that the parser is in, given what it was before this output was parsed. */
export function unfinishedAfter(core: Core, before: string, output: string): string {
  const state = core._inputHandler._parser.currentState;
  if (state === State.ground) return '';
  let start = output.length - 1;
  while (start >= 0 && !INTRODUCERS.has(output.charCodeAt(start))) start--;
  const whole = start < 0 ? before + output : output.slice(start);
  if (whole.length <= MAX_CHARS) return whole;
  // Half of a text must not reach the clipboard.
  if (state === State.osc) return MEANINGLESS_OSC;
  return start < 0 ? before : whole.slice(0, MAX_CHARS);
}

/** For parsing it again: a control character in the middle of a sequence has had its effect already. */
export function withoutControls(unfinished: string): string {
  return unfinished.replace(/[\0-\x1a\x1c-\x1f]/g, '');
}
