// Cuts a text down to what fits in a subject, and may be published there.

import { firstSecretIn } from '../create/subject/secret-values.ts';

/** An address may be all that guards what is behind it, and a full path tells of the user's machine. */
export function withoutAddresses(text: string): string {
  return text
    .replace(/(?:(?:the |this )?issue:? )?https?:\/\/\S+\/issues\/(\d+)\S*/gi, 'issue $1')
    .replace(/(?:(?:the |this )?PR:? )?https?:\/\/\S+\/(?:pull|merge_requests)\/(\d+)\S*/gi, 'PR $1')
    .replace(/https?:\/\/\S+\/(?:browse|issue)\/([A-Z]{2,10}-\d+)\S*/g, '$1')
    .replace(/(?<![^\s`'"(])(?:~|\/(?:home|Users|root|tmp|var|mnt|opt|private))\/(?:\S*\/)?(?=\S)/g, '');
}

/** What is left hanging when a text is cut. */
const DANGLING =
  /([ ,:;(]+(a|an|the|my|our|this|that|which|its|and|or|but|to|of|in|on|at|by|for|from|with|into|as|is|are|like|see|using|when|so|if))*[ ,:;(，、：]*$/i;
const PHRASE_START =
  /[,:;(，、]| (?=(?:and|but|so|when|where|while|which|that|with|without|using|by|instead|for|in|on|from|after|before|if) )/gi;
const MIN_CUT_CHARS = 12;

/** At most this many characters of it, up to the end of a phrase where that leaves enough. */
export function shortened(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const ends = [...text.matchAll(PHRASE_START)].map(({ index }) => index);
  const phrase = ends.findLast((end) => end <= maxChars && end >= Math.min(maxChars / 2, 2 * MIN_CUT_CHARS));
  const word = text.lastIndexOf(' ', maxChars);
  const cut = text.slice(0, phrase ?? (word >= Math.min(MIN_CUT_CHARS, maxChars / 2) ? word : maxChars));
  return cut.replace(/ (\([^)]*|"[^"]*|`[^`]*)$|[\ud800-\udbff]$/, '').replace(DANGLING, '');
}

/** Up to the phrase that holds a secret or an address. */
export function publishable(text: string): string {
  const secret = firstSecretIn(text);
  if (secret === undefined) return text;
  const before = text.slice(0, secret);
  const phrase = [...before.matchAll(PHRASE_START)].at(-1)?.index;
  return before.slice(0, phrase).replace(DANGLING, '');
}
