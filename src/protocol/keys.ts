/** The bits that xterm's and kitty's encodings share. */
export const Modifier = { shift: 1, alt: 2, ctrl: 4, super: 8 } as const;

import { asLatin, isOtherScript } from './layouts.ts';

/** Keys that follow each other within this time are one run of typing. */
export const TYPING_GAP_MS = 700;

export const FOCUS_IN = '\x1b[I';
export const FOCUS_OUT = '\x1b[O';

/**
 * A key is in its legacy spelling, unless the terminal has told more than that would. For a letter of another script,
 * it may also have told what that key is on a US keyboard.
 */
export type Input = { key: string; baseKey?: string } | { paste: string };

/** A key, whichever way it was encoded. */
export interface Key {
  /** A word such as "Enter", or one character. Shift+h is "h" with Shift, and Shift+1 is "!" without. */
  name: string;
  modifiers: number;
  isOnKeypad?: boolean;
}

const ESC = '\x1b';
/** Caps Lock and Num Lock are left out, since they make no other key of it. */
const HELD_MODIFIERS = 0x3f;
const LAST_CODE_POINT = 0x10ffff;

const BY_CODE: Record<number, string> = { 8: 'Backspace', 9: 'Tab', 13: 'Enter', 27: 'Esc', 127: 'Backspace' };
const CODES: Record<string, number> = { Tab: 9, Enter: 13, Esc: 27, Backspace: 127 };
/** The keys that are sent as CSI or SS3 and a letter. */
const LETTERS: Record<string, string> = {
  ...{ Up: 'A', Down: 'B', Right: 'C', Left: 'D', Begin: 'E', End: 'F', Home: 'H' },
  ...{ F1: 'P', F2: 'Q', F3: 'R', F4: 'S' },
};
/** Those that are sent as CSI, a number and a tilde. */
const NUMBERS: Record<string, number> = {
  ...{ Insert: 2, Delete: 3, PageUp: 5, PageDown: 6 },
  ...{ F5: 15, F6: 17, F7: 18, F8: 19, F9: 20, F10: 21, F11: 23, F12: 24 },
};
/** What follows SS3 while the keypad is in application mode. */
const KEYPAD_LETTERS: Record<string, string> = {
  ...Object.fromEntries([...'pqrstuvwxy'].map((letter, digit) => [digit, letter])),
  ...{ '*': 'j', '+': 'k', ',': 'l', '-': 'm', '.': 'n', '/': 'o', '=': 'X', Enter: 'M' },
};
/** kitty numbers the keys that have no character within Unicode's private use area, the keypad's in this order. */
const KITTY_KEYS = { first: 57344, keypad: 57399, last: 63743 };
const KITTY_KEYPAD = [
  ...'0123456789./*-+',
  ...'Enter = , Left Right Up Down PageUp PageDown Home End Insert Delete Begin'.split(' '),
];
/** What Ctrl makes of the characters other than letters. */
const CONTROL_CODES: Record<string, number> = {
  ...{ ' ': 0, '@': 0, 2: 0, '[': 27, 3: 27, '\\': 28, 4: 28, ']': 29, 5: 29 },
  ...{ '^': 30, '~': 30, 6: 30, _: 31, '/': 31, '-': 31, 7: 31, '?': 127, 8: 127 },
};

function inverted(table: Record<string, string | number>): Record<string, string> {
  return Object.fromEntries(Object.entries(table).map(([name, sent]) => [sent, name]));
}

const BY_LETTER = inverted(LETTERS);
const BY_KEYPAD_LETTER = inverted(KEYPAD_LETTERS);
const BY_NUMBER: Record<string, string> = {
  ...inverted(NUMBERS),
  ...{ 1: 'Home', 4: 'End', 7: 'Home', 8: 'End', 11: 'F1', 12: 'F2', 13: 'F3', 14: 'F4' },
};

const ONE_CHARACTER = /^.$/su;
const KITTY = /^\x1b\[(\d+)(?::(\d*)(?::(\d+))?)?(?:;(\d*)(?::[12])?(?:;[\d:]*)?)?u$/;
const MODIFY_OTHER_KEYS = /^\x1b\[27;(\d+);(\d+)~$/;
const WITH_NUMBER = /^\x1b\[(\d+)(?:;(\d+)(?::[12])?)?~$/;
const WITH_LETTER = /^\x1b[[O](?:(?:1;)?(\d+)(?::[12])?)?([A-Za-z])$/;
const ESC_BEFORE_ARROW = /^\x1b\x1b[[O]([A-D])$/;
const LINUX_CONSOLE = /^\x1b\[\[([A-E])$/;

export function isCharacter({ name }: Key): boolean {
  return ONE_CHARACTER.test(name);
}

/** The character as Shift leaves it. */
export function characterOf({ name, modifiers }: Key): string {
  const upper = modifiers & Modifier.shift ? name.toUpperCase() : name;
  return ONE_CHARACTER.test(upper) ? upper : name;
}

/** It types a character, and is no chord. */
export function isTyping(key: Key): boolean {
  return (key.modifiers & ~Modifier.shift) === 0 && isCharacter(key);
}

/** `typed` is what Shift has made of the key, if it is held. */
function characterKey(typed: string, modifiers: number): Key {
  const lower = typed.toLowerCase();
  if (lower !== typed && lower.toUpperCase() === typed && ONE_CHARACTER.test(lower))
    return { name: lower, modifiers: modifiers | Modifier.shift };
  const showsShift = typed.toUpperCase() === typed && typed !== ' ';
  return { name: typed, modifiers: showsShift ? modifiers & ~Modifier.shift : modifiers };
}

function keyWithCode(code: number, modifiers: number): Key | undefined {
  const name = BY_CODE[code];
  if (name) return { name, modifiers };
  if (!(code >= 0x20 && code <= LAST_CODE_POINT)) return undefined;
  const typed = String.fromCodePoint(code);
  // On a Russian keyboard, Ctrl and the key where c would be must still interrupt.
  return characterKey(modifiers & Modifier.ctrl ? asLatin(typed) : typed, modifiers);
}

function kittyKey(code: number, shifted: number, inBaseLayout: number, modifiers: number): Key | undefined {
  if (code >= KITTY_KEYS.first && code <= KITTY_KEYS.last) {
    const name = KITTY_KEYPAD[code - KITTY_KEYS.keypad];
    return name ? { name, modifiers, isOnKeypad: true } : undefined;
  }
  if (code > 0x7f && inBaseLayout && modifiers & Modifier.ctrl) return keyWithCode(inBaseLayout, modifiers);
  return keyWithCode(modifiers & Modifier.shift && shifted ? shifted : code, modifiers);
}

/** xterm reports the capital that Caps Lock has made, and Ctrl+c must still interrupt then. */
function otherKey(code: number, modifiers: number): Key | undefined {
  const key = keyWithCode(code, modifiers);
  const isCapsLock = (modifiers & (Modifier.ctrl | Modifier.shift)) === Modifier.ctrl;
  return key && isCapsLock ? { ...key, modifiers } : key;
}

function modifiersIn(parameter: string | undefined): number {
  return (Math.max(1, Number(parameter || 1)) - 1) & HELD_MODIFIERS;
}

function parseSequence(text: string): Key | undefined {
  const kitty = KITTY.exec(text);
  if (kitty) return kittyKey(Number(kitty[1]), Number(kitty[2]), Number(kitty[3]), modifiersIn(kitty[4]));
  const other = MODIFY_OTHER_KEYS.exec(text);
  if (other) return otherKey(Number(other[2]), modifiersIn(other[1]));
  const functionKey = LINUX_CONSOLE.exec(text)?.[1];
  if (functionKey) return { name: `F${'ABCDE'.indexOf(functionKey) + 1}`, modifiers: 0 };
  const arrow = BY_LETTER[ESC_BEFORE_ARROW.exec(text)?.[1] ?? ''];
  if (arrow) return { name: arrow, modifiers: Modifier.alt };

  const [, number = '', withNumber] = WITH_NUMBER.exec(text) ?? [];
  const [, withLetter, letter = ''] = WITH_LETTER.exec(text) ?? [];
  const modifiers = modifiersIn(withNumber ?? withLetter);
  if (letter === 'Z') return { name: 'Tab', modifiers: modifiers | Modifier.shift };
  const onKeypad = text[1] === 'O' ? BY_KEYPAD_LETTER[letter] : undefined;
  if (onKeypad) return { name: onKeypad, modifiers, isOnKeypad: true };
  const name = BY_NUMBER[number] ?? BY_LETTER[letter];
  return name ? { name, modifiers } : undefined;
}

function parseCharacter(character: string, modifiers: number): Key | undefined {
  const code = character.codePointAt(0) ?? 0;
  if (code >= 0x20 || (code !== 8 && BY_CODE[code])) return keyWithCode(code, modifiers);
  const name = code === 0 ? ' ' : String.fromCharCode(code + 0x40).toLowerCase();
  return { name, modifiers: modifiers | Modifier.ctrl };
}

/** One printable ASCII character, as most keys are. It is its own name and spelling, so it needs no parsing. */
export function isPlainKey(text: string): boolean {
  return text.length === 1 && text >= ' ' && text <= '~';
}

/** Reads the legacy, modifyOtherKeys and kitty encodings. Undefined for anything but one key that we know. */
export function parseKey(text: string): Key | undefined {
  if (ONE_CHARACTER.test(text)) return parseCharacter(text, 0);
  if (!text.startsWith(ESC)) return undefined;
  return isAltOrEsc(text) ? parseCharacter(text.slice(1), Modifier.alt) : parseSequence(text);
}

/** The `baseKey` of an Input. */
export function baseKeyIn(text: string): string | undefined {
  const [, code, , base] = (text.endsWith('u') && KITTY.exec(text)) || [];
  if (!base || Number(base) > 0x7e || Number(code) > LAST_CODE_POINT) return undefined;
  return isOtherScript(String.fromCodePoint(Number(code))) ? String.fromCharCode(Number(base)) : undefined;
}

export function isKittySequence(text: string): boolean {
  return KITTY.test(text);
}

/** The number by which the extended encodings know a character, Enter, Tab, Esc or Backspace. */
export function codeOf({ name }: Key): number {
  return CODES[name] ?? name.codePointAt(0) ?? 0;
}

export function controlCodeOf({ name }: Key): number | undefined {
  return /^[a-z]$/.test(name) ? name.charCodeAt(0) & 0x1f : CONTROL_CODES[name];
}

/** For the arrows, function keys and their like, whose sequences have always had room for modifiers. */
export function functionSequence({ name, modifiers }: Key, isApplicationCursor = false): string | undefined {
  const [letter, number] = [LETTERS[name], NUMBERS[name]];
  if (number) return modifiers ? `${ESC}[${number};${modifiers + 1}~` : `${ESC}[${number}~`;
  if (!letter) return undefined;
  if (modifiers) return `${ESC}[1;${modifiers + 1}${letter}`;
  return isApplicationCursor || /^F\d/.test(name) ? `${ESC}O${letter}` : `${ESC}[${letter}`;
}

export function keypadSequence({ name, modifiers, isOnKeypad }: Key): string | undefined {
  const letter = isOnKeypad && !modifiers ? KEYPAD_LETTERS[name] : undefined;
  return letter && `${ESC}O${letter}`;
}

/** What a terminal sends when it has been asked for nothing. Modifiers that it cannot express are lost. */
export function legacySequence(key: Key): string {
  const { name, modifiers } = key;
  const sequence = functionSequence(key);
  if (sequence) return sequence;
  // A stray Cmd+k must not type a k.
  if (modifiers >= Modifier.super) return '';
  const prefix = modifiers & Modifier.alt ? ESC : '';
  if (name === 'Tab' && modifiers & Modifier.shift) return `${prefix}${ESC}[Z`;
  if (name === 'Backspace' && modifiers & Modifier.ctrl) return `${prefix}\b`;
  const code = CODES[name] ?? (modifiers & Modifier.ctrl ? controlCodeOf(key) : undefined);
  return prefix + (code === undefined ? characterOf(key) : String.fromCharCode(code));
}

/** In the legacy encoding an Alt chord is Esc and the key, as two quick keys are too. */
export function isAltOrEsc(text: string): boolean {
  return text.startsWith(ESC) && ONE_CHARACTER.test(text.slice(1));
}

/** The legacy spelling of a key, unless that could be taken for something else. */
export function asCanonical(text: string): string {
  const key = text.length > 2 ? parseKey(text) : undefined;
  if (!key || text === keypadSequence(key)) return text;
  const legacy = legacySequence(key);
  const readBack = parseKey(legacy);
  const isExact = readBack?.name === key.name && readBack.modifiers === key.modifiers && !isAltOrEsc(legacy);
  return isExact || isTyping(key) ? legacy : `${ESC}[${codeOf(key)};${key.modifiers + 1}u`;
}
