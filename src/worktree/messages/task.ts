// Says in a few plain words what a prompt asks for. Where it is unsure it says nothing, and the files are named instead.

import { firstSecretIn } from '../create/subject/secret-values.ts';
import { sentencesOf } from './sentences.ts';
import { leadingVerb } from './verbs.ts';

const anyOf = (...patterns: string[]): string => `(?:${patterns.join('|')})`;

const GREETING = anyOf(
  'hi|hey|hello|yo|ok|okay|alright|so|now|next|first|then|also|and|just|quickly|kindly|maybe|please|pls|plz|thanks',
  'thank you|sorry|great|good morning|ultrathink|(?:there|claude|codex|gemini)(?=[,:!]| can| could| please)',
  'hola|por favor|bonjour|salut|hallo|bitte|olá|ciao|per favore|привет|пожалуйста',
  "s'il (?:te|vous) pla[iî]t",
);
const REQUEST = anyOf(
  '(?:can|could|would|will) (?:you|u|we)(?: mind| be able to| possibly)?|do you think you (?:can|could)',
  "(?:i|we)(?:'d| would)? (?:like|love|want|need|have)(?: you)? to|(?:need|want) to|(?:you|we) (?:should|must|need to)",
  'i was wondering if you could|i think|is it possible to|(?:how|what) about|your (?:task|job|goal) is to',
  "it(?:'d| would) be (?:nice|great|good) (?:to|if (?:you|we) could)|let'?s|let us|go ahead and|try (?:to|and)|help me(?: to)?",
  '(?:me )?(?:puedes|podrías)|(?:peux|pourrais)-tu|(?:pouvez|pourriez)-vous|(?:kannst|könntest) du',
  '(?:você )?(?:pode|poderia)|puoi|potresti|можешь',
);
const LEAD_IN = new RegExp(
  `^(?:[¿¡]|${anyOf(GREETING, REQUEST)}(?:[ ,:!.—–]+(?:- )?|$)|(?:你好|请你?|請|麻烦你?|能不能|帮我|幫我)[，,]?)+`,
  'iu',
);
const SIGN_OFF = new RegExp(
  `[ ,]+${anyOf(
    'please|pls|plz|thanks|thank you|thx|for me|asap|if (?:you can|possible)|when you (?:can|get a chance|have time)',
    "(?:can|could|will|would) you|por favor|gracias|merci|bitte|danke|пожалуйста|s'il (?:te|vous) pla[iî]t",
  )}$|(?:して)?(?:ください|下さい|くれますか|もらえますか)$|[，,]?(?:谢谢|好吗|吗)$|\\s?해\\s?(?:주세요|줘)$`,
  'iu',
);
const END_MARKS = /[ .!?:;,…。！？；：，]+$/;
/** From here on, a sentence gives reasons, or tells the agent how to work. */
const ASIDE = new RegExp(
  anyOf(
    " (?:because|since|so that|so (?:i|we)|but (?:do not|don't|please|keep)) | [-—–] |—",
    ",? (?:and then|and|then) (?:please |also )?(?:make sure|run|commit|push|tell me|let me|report|don't|do not|open a pr|fix it)\\b",
    ", (?:i|we|it|it's|its|they|you|please|thanks|can you|could you|make sure|don't|do not)\\b",
  ),
  'i',
);
const MAX_CLAUSES = 4;
const CLAUSE_END = /[,:] | [-—–] /g;
const STEP_END = /[,:] | [-—–] | (?:and|then) /g;

/** These ask for something other than a change. */
const ERRAND =
  /^(look|take|have|read|check|see|find|figure|work|investigate|debug|review|explain|describe|tell|(show|give|let) me|run|go|start|continue|carry|keep|think|analy[sz]e|explore|search|list|summari[sz]e|commit|push|make sure|follow|help|do|try|plan|finish|proceed|say|reply|answer)\b/i;
const INQUIRY =
  /^(?:(?:take|have) a look (?:at|into)|look (?:into|at)|investigate|debug|diagnose|(?:figure|find|work) out|check(?: out)?|see|fix) /i;
const TROUBLE =
  /\b(bugs?|crash(es)?|errors?|fail(ures?|ing)|flaky|broken|leaks?|regression|issue|problem|race|typos?)\b/i;
const NOT_AN_ORDER = /^(don't|do not|never|you are|you're|if|unless)\b/i;
const QUESTION = /^(why|what|how|where|when|which|who|is|are|does|did|should|any)\b/i;
const CHATTER = /\b(i|me|my|we|you|your|it|this|that|these|here|there|yes|no|is|are|was|were)\b(?![-./])/i;
/** Such words point at something outside the sentence. */
const VAGUE =
  /^( (it|this|that|these|those|them|the|a|an|all|some|any|my|up|out|of|in|at|following|below|above|same|things?|stuff|everything|something|nothing|bugs?|errors?|issues?|problems?|changes?|code|work|again|too|now|properly|better|please))*$/i;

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
const BEING = '(?: (?:is|are|was|seems?(?: to be)?|keeps?|has been|still|always|sometimes|so|too|very|really))*';
const PLACE = '((?: (?:on|in|when|after|for|with|at|if|under|during) .+)?)';
const whole = (pattern: string): RegExp => new RegExp(`^${pattern}$`, 'i');

/** Statements of what is wrong or wanted, each with the order that it amounts to. */
const REWORDINGS: [RegExp, (...parts: string[]) => string][] = [
  [whole("(?:(?:i|we)(?:'d| would)? (?:want|need|like)|have|get) (an? .+)"), (thing) => `add ${thing}`],
  [whole("there(?:'s| is) an? ((?:\\w+ )?(?:bug|crash|error|leak|typo|race) .+)"), (what) => `fix the ${what}`],
  [whole(`${THING}${BEING} (?:broken|not working|(?:doesn't|does not|don't|do not) work)${PLACE}`), fixOf],
  [whole(`${THING}${BEING} slow${PLACE}`), (thing, place) => `speed up ${thing}${place}`],
  [
    whole(`${THING} (?:doesn't|does not|won't|should(?: be)?) (?!not |never |be )(.+)`),
    (thing, act) => `make ${thing} ${act}`,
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

/** Without greetings, requests, thanks and final marks. */
function bare(sentence: string): string {
  const shorter = sentence.replace(LEAD_IN, '').replace(END_MARKS, '').replace(SIGN_OFF, '');
  return shorter === sentence ? sentence.replace(/ (please|bitte|por favor)(?= )/gi, '') : bare(shorter);
}

function reworded(statement: string): string | undefined {
  for (const [pattern, reword] of REWORDINGS) {
    const [thing, ...parts] = pattern.exec(statement)?.slice(1) ?? [];
    if (thing === undefined || CHATTER.test(thing.replace(/^my /i, '')) || /[,:]| (the|an?)$|^(the|an?)$/i.test(thing))
      continue;
    if (QUESTION.test(thing) || ERRAND.test(thing)) continue;
    const named = thing.replace(/^(the|my|our) /i, 'the ').replace(/^[A-Z][a-z]*( |$)/, (word) => word.toLowerCase());
    return reword(named, ...parts.map((part) => part ?? ''));
  }
  return undefined;
}

/** A clause as an order to change something, if it is one or implies one. */
function asOrder(clause: string, isAsked: boolean): string | undefined {
  const object = clause.replace(INQUIRY, '');
  if (/^why /i.test(object)) {
    const isStatement = object !== clause && !CHATTER.test(object.replace(/ (is|are) /g, ' '));
    return reworded(object) ?? (isStatement ? `fix a bug where ${object.slice('why '.length)}` : undefined);
  }
  const { verb, tense, rest = '' } = (!ERRAND.test(clause) && leadingVerb(clause)) || {};
  // In "Export fails on Safari", the first word is a noun.
  const isNoun = /^ (is|are|fails|crashes|hangs|breaks|doesn't|does not|should)\b/i.test(rest);
  if (!isNoun && (tense === 'imperative' || (tense === 'gerund' && isAsked))) return verb + rest;
  if (object !== clause) return TROUBLE.test(object) && !QUESTION.test(object) ? `fix ${object}` : undefined;
  return reworded(clause);
}

/** An address may be all that guards what is behind it, and a full path tells of the user's machine. */
function withoutAddresses(text: string): string {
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
  /[,:;(，、]| (?=(?:and|but|so|when|while|which|that|with|without|using|by|instead|for|in|on|from|after|before|if) )/gi;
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
function publishable(text: string): string {
  const secret = firstSecretIn(text);
  if (secret === undefined) return text;
  const before = text.slice(0, secret);
  const phrase = [...before.matchAll(PHRASE_START)].at(-1)?.index;
  return before.slice(0, phrase).replace(DANGLING, '');
}

function withoutAside(clause: string): string {
  return bare(clause.slice(0, ASIDE.exec(clause)?.index));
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
    const said = order && publishable(order);
    if (said && !VAGUE.test(said.replace(/^\S+/, ''))) return said;
  }
  return undefined;
}

/** A sentence that will do as it is: a title, or an order in another language or with a verb that we do not know. */
function titleIn(sentence: string): string | undefined {
  const text = withoutAside(bare(sentence));
  const isQuestion = /[?？]$/.test(sentence) && !LEAD_IN.test(sentence.replace(/^¿/, '')) && !/か.$/.test(sentence);
  const isUnfit = [QUESTION, CHATTER, ERRAND, NOT_AN_ORDER].some((pattern) => pattern.test(text));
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
