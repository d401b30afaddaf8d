// Finds what may be a secret in a prompt. Names and commit subjects are made from prompts, and both get published.

import { looksSecret, namesSecret } from '../../../protocol/secrets.ts';

/** How many chunks may lie between a secret's name and its value, as in "the password for staging is". */
export const LABEL_REACH = 5;

export const SECRET_PHRASES = [
  // Secrets that have spaces in them.
  /-----BEGIN[\s\S]*?(-----END.*|$)|(?<=passphrase\b).*/gi,
  /(?<=(password|secret)\b.{1,30})(?<!\w)(["'`])\w.*?\2/gi,
  // A login, to the end of its phrase.
  /(?<=\b((log|sign)\w* ?in (as|with the account)|(creds|credentials|login)( (is|are)|:)) ).*?(?= and |[,.;] |$)/gim,
  // A card's or an account's number.
  /\b\d{4}([ -]\d{4,6}){2,}/g,
  // A password in a language without spaces.
  /(?<=(密码|密碼|パスワード|비밀번호).{0,3})[!-~]+/g,
];

/** Whether a chunk is the value of a password or a key, to judge by the few that come before it. */
export function isValue(chunk: string, earlier: string[]): boolean {
  const names = (text = ''): boolean => namesSecret(text.replace(/[\p{P}\p{S}]+$/u, ''));
  const before = earlier.at(-1) ?? '';
  if (/^(-[pu]|bearer)$/i.test(before)) return true;
  if (/^(is|was|be|ist|es|est|é|=>)$|[:=]$/.test(before)) return earlier.some(names);
  if (before === 'to') return earlier.some((each) => names(each) && !/key|token/i.test(each));
  const isGiven = /^(-|[A-Z_]+$)/.test(before) || /^(with|using|use|and)$/i.test(earlier.at(-2) ?? '');
  return names(before) && (isGiven || /^["'`]|\d|[a-z][A-Z]/.test(chunk));
}

/** An address, a login, a long number, or a word with signs in it. */
const PRIVATE_WORD = /:\/\/|\w[@$%!*^&]+\w|\w#+[a-z]|\d{7}|\d(\.\d+){3}|\w[=:]\S*\w|^\w+\/[a-z]{4,}\d+$/i;

/** Where the first thing in a line begins that must not be published. */
export function firstSecretIn(line: string): number | undefined {
  const chunks = [...line.matchAll(/\S+/g)];
  const word = chunks.find(([chunk], at) => {
    const earlier = chunks.slice(Math.max(0, at - LABEL_REACH), at).map(([each]) => each);
    const isPrivate = PRIVATE_WORD.test(chunk.replace(/::|:\d{1,5}\b/g, '.'));
    return isPrivate || looksSecret(chunk) || isValue(chunk, earlier);
  });
  const starts = [word?.index ?? -1, ...SECRET_PHRASES.map((phrase) => line.search(phrase))].filter((at) => at >= 0);
  return starts.length > 0 ? Math.min(...starts) : undefined;
}
