// Says in a few plain words what a prompt asks for. Where it is unsure it says nothing, and the files are named instead.

import { firstSecretIn } from '../create/naming/secret-values.ts';
import {
  CHATTER,
  CHOICE,
  COMPLAINT,
  ERRAND,
  INQUIRY,
  NOT_A_TITLE,
  NOT_AN_ORDER,
  QUESTION,
  REPLY,
  STATEMENT,
  TROUBLE,
  VAGUE,
} from './clauses.ts';
import { publishable, withoutAddresses } from './cutting.ts';
import { bare, END_MARKS, LEAD_IN, withoutAside } from './politeness.ts';
import { sentencesOf } from './sentences.ts';
import { leadingVerb } from './verbs.ts';

const MAX_CLAUSES = 4;
const LEADING_TICKET = /^\[?([A-Z]{2,10}-\d+)\b/;
/** Words that point at something which a reader of the log cannot see. */
const POINTER = / (for|to|in) (it|this|that)$| here$|(?<=^\S+) (this|the following):/;
const CLAUSE_END = /[,:] | [-—–] /g;
const STEP_END = /[,:] | [-—–] | (?:and|then|(?<=(?:skill|agents?|tdd|mcp) )to) /gi;

const FAILING: [forms: string, participle: string][] = [
  ['fails?|failing|failed', 'failing'],
  ['crash(?:es|ing|ed)?', 'crashing'],
  ['hangs?|hanging', 'hanging'],
  ['freez(?:es?|ing)', 'freezing'],
  ['leak(?:s|ing)?', 'leaking'],
  ['breaks?|breaking', 'breaking'],
  ['tim(?:es?|ing) out', 'timing out'],
  ['throws?|throwing', 'throwing'],
];
const THING = '(?:why (?:is |are |does |do |did )?)?(.+?)';
const NOT_A_THING = /[,:]|\b(should|must|when|if|whether|the$|an?$)\b/i;
/** What follows "doesn't" where that is no complaint. */
const AS_IT_SHOULD_BE = /^(need|have|matter|want|care|require|exist|seem|make sense|really)\b|\b(any ?more|but|now)\b/i;
const BEING = '(?: (?:is|are|was|seems?(?: to be)?|keeps?|has been|still|always|sometimes|so|too|very|really))*';
const PLACE = '((?: (?:on|in|when|after|for|with|at|if|under|during) .+)?)';
const whole = (pattern: string): RegExp => new RegExp(`^${pattern}$`, 'i');

/** Statements of what is wrong or wanted, each with the order that it amounts to. */
const REWORDINGS: [RegExp, (...parts: string[]) => string | undefined][] = [
  [
    whole("(?:(?:i|we)(?:'d| would)? (?:want|need|like)|have|get) (an? .+)"),
    (thing) => (REPLY.test(thing) ? undefined : `add ${thing}`),
  ],
  [
    whole("(?:i'm|i am|we're|we are) (?:getting|seeing) an? (.+?)(?: (?:when|if) (?:i|we) .*)?"),
    (what) => `fix the ${what}${/^\d+$/.test(what) ? ' error' : ''}`,
  ],
  [
    whole("(?:there's|there is|we have) an? ((?:\\w+ )?(?:bug|crash|error|leak|typo|race) .+)"),
    (what) => `fix the ${what}`,
  ],
  [
    whole(`${THING}${BEING} (?:broken|wrong|incorrect|not working|(?:doesn't|does not|don't|do not) work)${PLACE}`),
    fixOf,
  ],
  [whole(`${THING}${BEING} slow${PLACE}`), (thing, place) => `speed up ${thing}${place}`],
  [whole(`${THING} (?:shouldn't|(?:should|must) (?:not|never)) (.+)`), (thing, act) => `do not let ${thing} ${act}`],
  [
    whole(`${THING} (?:doesn't|does not|won't|should(?: be)?) (?!not |never |be )(.+)`),
    (thing, act) => (AS_IT_SHOULD_BE.test(act) ? undefined : `make ${thing} ${act}`),
  ],
  ...FAILING.map(([forms, participle]): (typeof REWORDINGS)[number] => [
    whole(`${THING}${BEING} (?:${forms})( .+)?`),
    (thing, how) =>
      how || participle.includes(' ')
        ? `fix ${thing} ${participle}${how}`
        : `fix ${thing.replace(/^(the )?/i, `$1${participle} `)}`,
  ]),
];

function fixOf(thing: string, place: string): string {
  return `fix ${thing}${place}`;
}

function midSentence(words: string): string {
  return words.replace(/^(my|our) /i, 'the ').replace(/^[A-Z][a-z]*( |$)/, (word) => word.toLowerCase());
}

function reworded(statement: string): string | undefined {
  for (const [pattern, reword] of REWORDINGS) {
    const [thing, ...parts] = pattern.exec(statement)?.slice(1) ?? [];
    if (thing === undefined || CHATTER.test(thing.replace(/^my /i, '')) || NOT_A_THING.test(thing)) continue;
    if (QUESTION.test(thing) || ERRAND.test(thing)) continue;
    return reword(midSentence(thing), ...parts.map((part) => part ?? ''));
  }
  return undefined;
}

/** A clause as an order to change something, if it is one or implies one. */
function asOrder(clause: string, isAsked: boolean): string | undefined {
  const [, negated] = /^not (.+)/.exec(clause) ?? [];
  if (negated && isAsked) return `do not ${negated}`;
  const [, outcome] = /^make sure (?:that )?(?!.*\b(?:tests?|lint\w*|you|to)\b)(.+)/i.exec(clause) ?? [];
  if (outcome) return `ensure ${outcome}`;
  const object = clause.replace(INQUIRY, '');
  const mended = reworded(/^(?:an?|the) (?:bug|issue|problem) where (.+)/i.exec(object)?.[1] ?? '');
  if (mended) return mended;
  if (object !== clause && !/^fix /i.test(clause) && leadingVerb(object)?.tense === 'gerund')
    return asOrder(object, true);
  if (/^why /i.test(object)) {
    const isStatement = object !== clause && !CHOICE.test(object) && !CHATTER.test(object.replace(/ (is|are) /g, ' '));
    return reworded(object) ?? (isStatement ? `fix a bug where ${object.slice('why '.length)}` : undefined);
  }
  const { verb, tense, rest = '' } = (!ERRAND.test(clause) && leadingVerb(clause)) || {};
  const isOrder = tense === 'imperative' || (tense === 'gerund' && isAsked);
  if (isOrder && !STATEMENT.test(clause)) return verb + rest;
  if (object !== clause) return TROUBLE.test(object) && !QUESTION.test(object) ? `fix ${object}` : undefined;
  return reworded(clause) ?? asBug(clause);
}

/** By itself, a complaint would read as what the commit brings about. */
function asBug(clause: string): string | undefined {
  const isUnfit = [QUESTION, ERRAND, /^nothing|:/i].some((pattern) => pattern.test(clause));
  if (isUnfit || !STATEMENT.test(clause) || !COMPLAINT.test(clause)) return undefined;
  return CHATTER.test(clause.replace(/ (is|are) /g, ' ')) ? undefined : `fix a bug where ${midSentence(clause)}`;
}

/** The order in a sentence, which may follow a clause such as "In the parser," or "Read the notes and". */
function orderIn(sentence: string): string | undefined {
  const text = bare(sentence);
  if (NOT_AN_ORDER.test(text)) return undefined;
  const starts = [...text.matchAll(ERRAND.test(text) ? STEP_END : CLAUSE_END)].map((end) => end.index + end[0].length);
  for (const start of [0, ...starts.slice(0, MAX_CLAUSES)]) {
    // What comes before may be all that shows the rest to be a secret.
    if (start > 0 && start >= (firstSecretIn(text) ?? Infinity)) break;
    const order = asOrder(withoutAside(bare(text.slice(start))), text !== sentence.replace(END_MARKS, ''));
    const said = order && publishable(order).replace(POINTER, '');
    if (!said || VAGUE.test(said.replace(/^\S+/, ''))) continue;
    const [, ticket] = LEADING_TICKET.exec(text.slice(0, start)) ?? [];
    return ticket ? `${said} (${ticket})` : said;
  }
  return undefined;
}

/** A sentence that will do as it is: a title, or an order in another language or with a verb that we do not know. */
function titleIn(sentence: string): string | undefined {
  const text = withoutAside(bare(sentence));
  const isQuestion = /[?？]$/.test(sentence) && !LEAD_IN.test(sentence.replace(/^¿/, '')) && !/か.$/.test(sentence);
  const isUnfit = [QUESTION, CHATTER, ERRAND, NOT_AN_ORDER, NOT_A_TITLE, STATEMENT].some((pattern) =>
    pattern.test(text),
  );
  if (isQuestion || isUnfit || firstSecretIn(text) !== undefined) return undefined;
  const isPhrase = /^[\p{L}\p{N}`[].* \S|[\p{sc=Han}\p{sc=Katakana}\p{sc=Thai}].{3}/u.test(text);
  return isPhrase && !VAGUE.test(text.replace(/^\S+(?= )/, '')) ? text : undefined;
}

export const CONVENTIONAL =
  /^(feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(?:\(([^()]+)\))?(!)?: (.+)/i;

/** With no final mark, and of any length. It may begin in either case. */
export function askedIn(prompt: string): string | undefined {
  const sentences = sentencesOf(prompt).map(withoutAddresses);
  const first = sentences.find((sentence) => bare(sentence) !== '') ?? '';
  if (CONVENTIONAL.test(first)) return CONVENTIONAL.exec(publishable(withoutAside(first)))?.[0];
  const isHeading = !END_MARKS.test(first) && !prompt.trimStart().startsWith('/');
  const opening = orderIn(first) ?? (isHeading ? titleIn(first) : undefined);
  return (
    opening ?? sentences.map(orderIn).find(Boolean) ?? (prompt.trimStart().startsWith('/') ? undefined : titleIn(first))
  );
}
