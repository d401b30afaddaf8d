import type { Key } from '../../protocol/keys.ts';
import {
  characterOf,
  codeOf,
  controlCodeOf,
  functionSequence,
  isAltOrEsc,
  isCharacter,
  isKittySequence,
  isPlainKey,
  isTyping,
  keypadSequence,
  legacySequence,
  Modifier,
  parseKey,
} from '../../protocol/keys.ts';

export interface KeyModes {
  /** The flags of kitty's keyboard protocol. */
  kitty: number;
  /** The level of xterm's modifyOtherKeys. */
  otherKeys: number;
  applicationCursorKeys: boolean;
  applicationKeypad: boolean;
  /** The program is on the alternate screen. */
  isFullScreen: boolean;
}

const Kitty = { disambiguate: 1, alternateKeys: 4, allKeys: 8, withText: 16 } as const;

function kittySequence(key: Key, flags: number): string {
  const { name, modifiers } = key;
  const modified = modifiers ? `;${modifiers + 1}` : '';
  // Its usual sequence could be taken for a report of the cursor's position.
  if (name === 'F3') return `\x1b[13${modified}~`;
  const sequence = functionSequence(key);
  if (sequence) return sequence.replace('\x1bO', '\x1b[');
  // These stay as they were, so that "reset" can be typed after a crash.
  const isUnchanged = isTyping(key) || (!modifiers && name !== 'Esc');
  if (isUnchanged && !(flags & Kitty.allKeys)) return legacySequence(key);
  const typed = characterOf(key).codePointAt(0);
  const shifted = flags & Kitty.alternateKeys && isCharacter(key) && typed !== codeOf(key) ? `:${typed}` : '';
  const fields = flags & Kitty.withText && isTyping(key) ? `${modified || ';'};${typed}` : modified;
  return `\x1b[${codeOf(key)}${shifted}${fields}u`;
}

/** Level 2 is for every chord, and level 1 for those that have no well-known legacy form. */
function needsOtherKeys(key: Key, level: number): boolean {
  const { name, modifiers } = key;
  if (level === 0 || !modifiers || isTyping(key) || (name === 'Tab' && modifiers === Modifier.shift)) return false;
  if (level === 2 || modifiers >= Modifier.super) return true;
  if (modifiers === Modifier.alt || name === 'Backspace') return false;
  return !isCharacter(key) || (!!(modifiers & Modifier.ctrl) && controlCodeOf(key) === undefined);
}

/** Encodes a key as a pane's program has asked. Anything but one key passes as it is. */
export function encodeKey(text: string, modes: KeyModes): string {
  if (isPlainKey(text) && !(modes.kitty & Kitty.allKeys)) return text;
  const key = parseKey(text);
  const speaksKitty = (modes.kitty & (Kitty.disambiguate | Kitty.allKeys)) !== 0;
  // Only that protocol has keys such as Menu and Volume Up, and a shell would type their numbers.
  if (!key) return speaksKitty || !isKittySequence(text) ? text : '';
  if (speaksKitty) return kittySequence(key, modes.kitty);
  const special =
    (modes.applicationKeypad ? keypadSequence(key) : undefined) ?? functionSequence(key, modes.applicationCursorKeys);
  if (special) return special;
  // vim takes a quick Esc and j for two keys, but would type a letter for Alt+j.
  if (needsOtherKeys(key, modes.otherKeys) && !isAltOrEsc(text)) {
    return `\x1b[27;${key.modifiers + 1};${isCharacter(key) ? characterOf(key).codePointAt(0) : codeOf(key)}~`;
  }
  // A line feed is a new line to agents and Enter to shells. To an editor it may be a command, as it is to nano.
  if (key.name === 'Enter' && key.modifiers === Modifier.shift && !modes.isFullScreen) return '\n';
  return legacySequence(key);
}
