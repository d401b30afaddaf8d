// Reads a prompt as the terms that a name could be made of. A name ends up in a branch, which may be pushed, so whatever
// may be a secret is dropped first.

import { looksSecret } from '../../../protocol/secrets.ts';
import { isValue, LABEL_REACH, SECRET_PHRASES } from './secret-values.ts';
import { COMMON_NOUNS, COMMON_VERBS, FILLER, LINKS } from './vocabulary.ts';

export interface Term {
  /** One word, or the few of an identifier with dashes between them. */
  text: string;
  /** How much it says of the subject. */
  weight: number;
}

/** Only a term of at least this weight is worth a place unasked. */
export const TELLING = 1.5;
const WEIGHTS = { ticket: 5, own: 3, noun: 2, verb: 1.9, number: 1, filler: 0 };
/** The subject comes early, so once it has begun, each further phrase counts this much less. */
const PHRASE_DECAY = 0.6;

const MAX_PROMPT_CHARS = 20_000;
/** Anything longer is data. */
const MAX_CHUNK_CHARS = 300;
/** An identifier up to this length stays one word, as "keyerror" does. */
const MAX_JOINED_CHARS = 12;

const WORD = /[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const MAX_UNSPACED_CHARS = 8;
const TICKET = /(?:\b(issue|pr|mr|ticket|bug)s? ?#?|(?<![\w&])#)(\d{1,6})\b/gi;
const TICKET_URL = /\/(?:(issues)|(pull|merge_requests))\/(\d{1,6})\b|\/([A-Z]{2,10}-\d{1,6})\b/;
const TICKET_KEY = /^\W*((?:[A-Z]{2,10}|issue|pr|mr|ticket|bug)-\d{1,6})\W*$/;
const NO_SUBJECT = [
  // Stack frames, with the line of code that Python puts under each.
  /^[ \t]+at .*|^[ \t]*File ".*(\n {4}.*)*|^Traceback .*/gm,
  /^```.*|<\/?[a-z][\w-]*>/gm,
  /^You are an? [^.\n]*\./g,
  ...SECRET_PHRASES,
];
/** Files that are known by their folder. */
const ANONYMOUS_FILE = /^(index|main|mod|lib|page|route|__init__)$/;

export function wordsOf(text: string): string[] {
  return text.toLowerCase().match(WORD) ?? [];
}

/** The part of a chunk that says what it is: a URL's ticket or site, a path's file, a setting's name. */
function gistOf(chunk: string): string {
  if (chunk.includes('://')) {
    const [, issue, request, number, key] = TICKET_URL.exec(chunk) ?? [];
    if (issue || request || key) return key ?? `${issue ? 'issue' : 'pr'}-${number}`;
    // The rest of an address may be all that guards it.
    const [, hostname = ''] = /:\/\/(?:\S*@)?([\w.-]*)/.exec(chunk) ?? [];
    return hostname.split('.').findLast((label, at, all) => at < all.length - 1 && /^[a-z-]{4,}$/.test(label)) ?? '';
  }
  const [name = ''] = chunk.split(/[=:]/);
  // An address, a short option, a long number, or a word with signs in it.
  if (looksSecret(name) || /\w[@$%!*^&#+]+\w|^-\w|\d{7}/.test(name) || /:\S*@/.test(chunk)) return '';
  if (!/\/.*\/|\/.*\.\w|\w\.[a-z]{1,4}\W*$/.test(name)) return name;
  const parts = name.split('/').map((part) => part.replace(/(?<=\w)\..*/, ''));
  return parts.findLast((part) => /\w/.test(part) && !ANONYMOUS_FILE.test(part)) ?? parts.at(-1) ?? '';
}

function splitUnspaced(word: string): string[] {
  if (!UNSPACED.test(word) || word.length <= MAX_UNSPACED_CHARS) return [word];
  const segments = [...new Intl.Segmenter(undefined, { granularity: 'word' }).segment(word)];
  // In Japanese, these are the particles and endings.
  return segments.map(({ segment }) => segment).filter((segment) => !/^\p{sc=Hiragana}+$/u.test(segment));
}

function textsIn(gist: string): string[] {
  return (gist.match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}_-]*/gu) ?? []).flatMap(splitUnspaced).map((word) => {
    const spaced = word.length > MAX_JOINED_CHARS ? word.replace(/(?<=[a-z])(?=[A-Z])/g, ' ') : word;
    return wordsOf(spaced).join('-');
  });
}

function kindOf(text: string): keyof typeof WEIGHTS {
  if (text.split('-').every((word) => FILLER.has(word) || LINKS.has(word))) return 'filler';
  if (/^[\d-]+$/.test(text)) return 'number';
  if (COMMON_VERBS.has(text)) return 'verb';
  return COMMON_NOUNS.has(text) ? 'noun' : 'own';
}

/** Each term once, in the prompt's order. */
export function termsOf(prompt: string): Term[] {
  const prose = NO_SUBJECT.reduce(
    (text, part) => text.replace(part, ''),
    prompt.slice(0, MAX_PROMPT_CHARS).normalize(),
  );
  const marked = prose.replace(TICKET, (_, kind = 'issue', number) => `${kind.toLowerCase()}-${number}`);
  const chunks = marked
    .replace(/\b([CF])#|\bC\+\+/gi, (_, letter) => (letter ? `${letter}sharp` : 'cpp'))
    .replace(/\n/g, ' . ')
    .replace(/[，。、：；！？]/g, ', ')
    .split(/\s+/);
  const terms = new Map<string, number>();
  let [share, hasSubject] = [1, false];
  const endPhrase = (): void => {
    if (hasSubject) share *= PHRASE_DECAY;
    hasSubject = false;
  };
  chunks.forEach((chunk, at) => {
    const earlier = chunks.slice(Math.max(0, at - LABEL_REACH), at).filter((each) => each !== '.');
    const gist = chunk.length > MAX_CHUNK_CHARS || isValue(chunk, earlier) ? '' : gistOf(chunk);
    const ticket = TICKET_KEY.exec(gist)?.[1]?.toLowerCase();
    if (ticket && !terms.has(ticket)) terms.set(ticket, WEIGHTS.ticket * share);
    for (const text of ticket ? [] : textsIn(gist)) {
      if (LINKS.has(text)) endPhrase();
      const kind = kindOf(text);
      hasSubject ||= kind === 'own';
      if (text && !terms.has(text)) terms.set(text, WEIGHTS[kind] * share);
    }
    if (/[.,;:!?]$/.test(chunk)) endPhrase();
  });
  return [...terms].map(([text, weight]) => ({ text, weight }));
}
