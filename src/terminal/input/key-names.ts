import {
  characterOf,
  controlCodeOf,
  isCharacter,
  isPlainKey,
  isTyping,
  Modifier,
  parseKey,
} from '../../protocol/keys.ts';
import { asLatin } from '../../protocol/layouts.ts';
import type { Input } from './decoder.ts';

const MODIFIER_NAMES = { Ctrl: Modifier.ctrl, Alt: Modifier.alt, Shift: Modifier.shift, Super: Modifier.super };
/** Most terminals send these control codes for two keys, such as Tab and Ctrl+i. So both have one name everywhere. */
const SHARED_CODES: Record<number, string> = {
  ...{ 0: 'Ctrl+space', 8: 'Backspace', 9: 'Tab', 13: 'Enter', 27: 'Esc' },
  ...{ 28: 'Ctrl+\\', 29: 'Ctrl+]', 30: 'Ctrl+^', 31: 'Ctrl+_', 127: 'Backspace' },
};

/** As in "Enter", "Ctrl+Shift+Left", "Alt+H" or "n", in any encoding. A sequence that has no name is its own. */
export function nameOf(text: string): string {
  if (isPlainKey(text)) return text;
  const key = parseKey(text);
  // Hyper and Meta have no names here.
  if (!key || key.modifiers >= 2 * Modifier.super) return text;
  if (isTyping(key)) return characterOf(key);
  const shared = key.modifiers === Modifier.ctrl ? SHARED_CODES[controlCodeOf(key) ?? -1] : undefined;
  if (shared) return shared;
  const isCapital = key.modifiers === (Modifier.alt | Modifier.shift) && isCharacter(key) && key.name !== ' ';
  if (isCapital) return `Alt+${characterOf(key)}`;
  const held = Object.entries(MODIFIER_NAMES).filter(([, bit]) => key.modifiers & bit);
  return [...held.map(([name]) => name), key.name === ' ' ? 'space' : key.name].join('+');
}

/** The name of the same key on a US keyboard, as in "Alt+n" for "Alt+т". */
export function latinName(name: string, baseKey?: string): string {
  return name.replace(/(?<=^|\+)\P{ASCII}$/u, (letter) => asLatin(letter, baseKey));
}

/** For a key that stands for a command, and not for its letter. Empty for a paste. */
export function commandIn(input: Input): string {
  return 'key' in input ? latinName(nameOf(input.key), input.baseKey) : '';
}

/** The names by which a key may be bound, the best first. */
export function bindableNames(input: Input): string[] {
  if ('paste' in input) return [];
  const key = parseKey(input.key);
  // Ctrl+h and Ctrl+i are elsewhere known as Backspace and Tab. If the terminal tells them apart, they can be bound.
  const own = key?.modifiers === Modifier.ctrl ? [`Ctrl+${key.name}`] : [];
  return [...new Set([...own, nameIn(input), commandIn(input)])];
}

/** Empty for a paste. */
export function nameIn(input: Input): string {
  return 'key' in input ? nameOf(input.key) : '';
}

export function isText(key: string): boolean {
  return isPlainKey(key) || !/^\p{Cc}/u.test(key);
}

/** The keys that the `prefix` setting stands for. The first is the one that the screen names. */
export function prefixKeys(setting: string | undefined, env: NodeJS.ProcessEnv): string[] {
  if (setting) return [`Ctrl+${setting.toLowerCase().replace(/^(ctrl\+|c-)/, '')}`];
  // tmux keeps Ctrl+b for itself.
  return env.TMUX ? ['Ctrl+q', 'Ctrl+b'] : ['Ctrl+b', 'Ctrl+q'];
}
