// Cuts a text down to what fits in a subject, and may be published there.

import { firstSecretIn } from '../create/naming/secret-values.ts';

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
  /([ ,:;(]+(a|an|the|my|our|this|that|which|its|and|or|but|to|of|in|on|at|by|for|from|with|into|as|is|are|like|see|to use|using|when|so|if|only))*[ ,:;(，、：]*$/i;
const PHRASE_START =
  /[,:;(，、]| (?=(?:and|but|so|when|where|while|which|who|that|with|without|using|\w+ed by|(?<!ed )by|instead|for|in|on|from|after|before|if|like|as|except|unless) )/gi;
/** Without what these bring in, the rest would claim too much. */
const LIMIT = /\b(except|unless|only|not|never|if|who|whose|older|newer|than)\b|n't\b/i;
const MIN_CUT_CHARS = 12;

function phraseStartsIn(text: string): number[] {
  return [...text.matchAll(PHRASE_START)].map(({ index }) => index);
}

/** At most this many characters of it. It ends in an ellipsis unless whole phrases are left, which hold by themselves. */
export function shortened(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const room = maxChars - 1;
  const phrase = phraseStartsIn(text).findLast((end) => end <= room && end >= Math.min(room / 2, 2 * MIN_CUT_CHARS));
  const word = text.lastIndexOf(' ', room);
  const cut = text.slice(0, phrase ?? (word >= Math.min(MIN_CUT_CHARS, room / 2) ? word : room));
  const kept = cut.replace(/ (\([^)]*|"[^"]*|`[^`]*)$|[\ud800-\udbff]$/, '').replace(DANGLING, '');
  return phrase === undefined || LIMIT.test(text.slice(kept.length)) ? `${kept}…` : kept;
}

/** Someone speaks of themselves or to the agent, as in "like we discussed". */
const PERSONAL = /(?<=\s)(?<!\b(?:lets?|allows?|tells?|asks?) )(?:(?<! [A-Z]\w* )I|we|you)(?=[ ']|$)/;
const QUOTED = /"[^"]*"|“[^”]*”|`[^`]*`/g;

/** Up to the phrase that holds a secret, an address or a personal remark. */
export function publishable(text: string): string {
  const secret = firstSecretIn(text);
  const remark = PERSONAL.exec(text.replace(QUOTED, (quoted) => '_'.repeat(quoted.length)))?.index;
  if (secret === undefined && remark === undefined) return text;
  const end = Math.min(secret ?? Infinity, remark ?? Infinity);
  const before = text.slice(0, end);
  return before.slice(0, phraseStartsIn(before).at(-1)).replace(DANGLING, '');
}
