import { ACTION_NAMES, type ActionName, DEFAULT_KEYS, spellKey } from '../../config/keys.ts';
import type { SettingsFile } from '../../config/schema.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { bindableNames, latinName } from '../../terminal/input/key-names.ts';

export type Bindings = Partial<Record<ActionName, string[]>>;

export interface Keymap {
  /** After the prefix, or in the sidebar. */
  keys: Bindings;
  /** Without the prefix. */
  direct: Bindings;
  /** What the settings ask for and cannot have, or take from another action. */
  clashes: string[];
}

/** These became default keys after a release, so settings that use one for something else are not at fault. */
const LATER_DEFAULTS = ['I', 'Tab', 'D', 'e', 'g', 'Q', 'U', 'O', 'X'];

/** With Ctrl, a letter of another script arrives as the Latin one on its key. */
function asItArrives(written: string): string | undefined {
  const key = spellKey(written);
  return key?.startsWith('Ctrl+') ? latinName(key) : key;
}

/** The user's choice beats a default, and of two choices the action that help lists first wins. */
function bind(
  setting: 'keys' | 'directKeys',
  chosen: SettingsFile['keys'],
  prefixKeys: string[],
): [Bindings, string[]] {
  const owners = new Map(prefixKeys.map((key) => [spellKey(key), 'the prefix']));
  const bindings: Bindings = {};
  const clashes: string[] = [];
  for (const [name, written] of Object.entries(chosen ?? {})) {
    const keys = new Set([written ?? []].flat().flatMap((key) => asItArrives(key) ?? []));
    bindings[name as ActionName] = [...keys].filter((key) => {
      const owner = owners.get(key);
      if (owner) clashes.push(`"${setting}.${name}" cannot have ${key}, which is ${owner}. Choose another key.`);
      else owners.set(key, `"${setting}.${name}"`);
      return !owner;
    });
  }
  for (const name of setting === 'keys' ? ACTION_NAMES.filter((each) => !bindings[each]) : []) {
    bindings[name] = DEFAULT_KEYS[name].filter((key) => {
      const owner = owners.get(key);
      if (owner && !LATER_DEFAULTS.includes(key))
        clashes.push(`${owner} takes ${key} from ${name}. Set "keys.${name}" to another key, or to null.`);
      return !owner;
    });
  }
  return [bindings, clashes];
}

export function keymapOf(settings: Pick<SettingsFile, 'keys' | 'directKeys'>, prefixKeys: string[]): Keymap {
  const [keys, clashes] = bind('keys', settings.keys, prefixKeys);
  const [direct, directClashes] = bind('directKeys', settings.directKeys, prefixKeys);
  return { keys, direct, clashes: [...clashes, ...directClashes] };
}

export function actionBoundTo(bindings: Bindings, key: string): ActionName | undefined {
  const spelled = spellKey(key) ?? '';
  return (Object.keys(bindings) as ActionName[]).find((name) => bindings[name]?.includes(spelled));
}

export function actionOf(bindings: Bindings, input: Input): ActionName | undefined {
  if (Object.keys(bindings).length === 0) return undefined;
  return bindableNames(input)
    .map((name) => actionBoundTo(bindings, name))
    .find(Boolean);
}

/** What a hint calls each of some actions, in the order to show them. */
export type ActionWords = Partial<Record<ActionName, string>>;

/** For those of the actions that have a key. */
export function hintsFor({ keymap }: { keymap: Keymap }, words: ActionWords): [key: string, word: string][] {
  return Object.entries(words).flatMap(([name, word]) => {
    const key = keymap.keys[name as ActionName]?.[0];
    return key === undefined ? [] : [[key, word]];
  });
}

/** As in "Ctrl+b u", or for an action without a key the way to it through the palette. */
export function keyHintIn(
  { prefixKeys, keymap }: { prefixKeys: string[]; keymap: Keymap },
  action: ActionName,
): string {
  const keysFor = (name: ActionName): string | undefined => {
    const key = keymap.keys[name]?.[0];
    return key ? `${prefixKeys[0]} ${key}` : keymap.direct[name]?.[0];
  };
  const palette = keysFor('palette');
  return keysFor(action) ?? (palette ? `${palette} ${action}` : `"keys.${action}", once set,`);
}

const ARROWS: Record<string, string> = { Left: '←', Down: '↓', Up: '↑', Right: '→' };

/** As help writes them. */
export function labelOf(keys: string[] = []): string {
  const shown = keys.map((key) => key.replace(/(?<=^|\+)(Left|Down|Up|Right)$/, (arrow) => ARROWS[arrow] ?? arrow));
  return shown.length > 3 ? `${shown[0]} … ${shown.slice(-2).join(' ')}` : shown.join(' ');
}
