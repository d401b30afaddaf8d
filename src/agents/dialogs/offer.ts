// What the user can be offered in place of a program's own dialog, and the keys that each answer takes.

import { MAX_REQUEST_CHARS } from '../../base/limits.ts';
import { nonEmptyLines, oneLine } from '../../base/text.ts';
import { type Choice, NO } from '../../protocol/methods/inbox.ts';
import type { Profile } from '../profile.ts';
import type { StateReading } from '../state.ts';
import {
  fitting,
  isFolderCertain,
  type Question,
  questionOn,
  type Request,
  summaryOf,
  WOULD_ALWAYS_ALLOW,
} from './requests.ts';
import { isRowOfChoices, type MenuOption, type ScreenDialog } from './screen.ts';

const ESCAPE = '\x1b';
const YES_OR_NO = /[[(]y(es)?\/no?[\])]|\(Y\)es\/\(N\)o/i;
/** A question may mention one of these without asking for it. */
const SECRETS = /(pass(word|phrase)|\bPIN|\btoken)\b/.source;
const ASKS_SECRET = new RegExp(`^\\W*${SECRETS}|${SECRETS}(\\W*|[^?]*)$`, 'i');
/** A choice is one key press, so 12 would be taken for 1. */
const MAX_CHOICES = 9;
/** How Claude Code heads a subagent's request. */
const FROM_SUBAGENT = / · from the .*agent/;
const AGREES = /^(Yes|Allow|Approve|Trust)\b/i;

const IN_ITS_PANE = 'Answer this one in its pane.';
const TO_ALLOW = 'To allow it, go to its pane.';

/** Without `keys`, the menu's pointer has to be moved to the option at `index`. */
export type Way = Choice & { keys?: string; index?: number };

/** The option at `index` takes text once `opener` is pressed. With `needsPointer`, the pointer has to be on it first. */
export interface FieldWay {
  index: number;
  opener: string;
  needsPointer?: boolean;
}

/** How a typed reply gets there: into a field, which may have to be opened, or as a prompt once Esc has closed the dialog. */
export type ReplyWay = { kind: 'field'; behind?: FieldWay } | { kind: 'prompt'; closer: string };

export interface Offer<R extends Request = Request> {
  kind: 'permission' | 'question';
  summary: string;
  /** What it is about. With none, the screen is all that is known. */
  requests: R[];
  /** Which of a request's questions it asks. */
  asked?: Question;
  question: string | null;
  choices: Way[];
  reply?: ReplyWay;
  note?: string;
  /** What has to be shown of the program's screen. */
  onScreen?: string;
  /** A larger pane may make it clear. */
  isUnclear?: boolean;
}

export interface Asker {
  profile: Pick<Profile, 'hasHooks' | 'hasAnswerField'>;
  reading?: StateReading;
}

const REFUSAL: Way = { key: NO, label: 'No', keys: ESCAPE };
const AFTER_REFUSAL: ReplyWay = { kind: 'prompt', closer: ESCAPE };

/** Codex cuts a label short in a small pane, in the middle of the command that it would always allow. */
function isCutShort({ label }: Pick<MenuOption, 'label'>): boolean {
  return label.split('`').length % 2 === 0;
}

/** `keysFor` gives what picks the option with a number. */
function waysThrough(options: MenuOption[], keysFor: (number: number) => string | undefined): Way[] {
  return options.map(({ number, label }, index) => ({
    key: `${number ?? index + 1}`,
    label: label.replace(/ \((\w|esc|shift\+tab)\)$/, ''),
    index,
    keys: number === undefined ? undefined : keysFor(number),
  }));
}

/** All of them, or none if some would take two keys. */
export function ifFewEnough<C extends Choice>(choices: C[]): C[] {
  return choices.every(({ key }) => key.length === 1) ? choices : [];
}

/** What a dialog is by the program's own word, if it has given that. */
export function reportedKind(reading: StateReading | undefined, open: Request[] = []): Offer['kind'] | undefined {
  if (reading?.asksPermission) return 'permission';
  const isQuestion = reading?.takesText || (open.length > 0 && open.every(({ kind }) => kind === 'questions'));
  return isQuestion ? 'question' : undefined;
}

function offerQuestion<R extends Request>(
  request: R,
  all: Question[],
  dialog: ScreenDialog,
  { profile }: Asker,
): Offer<R> | undefined {
  const asked = questionOn(dialog, all);
  if (!asked) return undefined;
  const { text, options, takesSeveral } = asked;
  const offer = { kind: 'question' as const, summary: oneLine(text), requests: [request], asked, question: null };
  // There, a number would be typed as text.
  const isInField = dialog.options.some(({ number = 0, isCurrent }) => isCurrent && number > options.length);
  if (takesSeveral) return { ...offer, choices: [], note: `It takes several choices. ${IN_ITS_PANE}` };
  if (isInField) return { ...offer, choices: [], note: `An answer has been begun. ${IN_ITS_PANE}` };
  // The field for text takes a number too.
  if (options.length >= MAX_CHOICES) return { ...offer, choices: [], note: IN_ITS_PANE };
  const choices = options.map(({ label, description }, index) => ({
    key: `${index + 1}`,
    label: description ? `${label} – ${description}` : label,
    keys: `${index + 1}`,
  }));
  if (options.length === 0) return { ...offer, choices, reply: { kind: 'field' } };
  const behind = { index: options.length, opener: `${options.length + 1}` };
  if (profile.hasAnswerField) return { ...offer, choices, reply: { kind: 'field', behind } };
  // Closing the dialog would drop the other answers.
  return { ...offer, choices, reply: all.length === 1 ? AFTER_REFUSAL : undefined };
}

/** A prompt would go to the main agent, so a subagent is told why in the field that Tab opens on "No". */
function refusalWithText({ body, options }: ScreenDialog): ReplyWay {
  const index = options.findIndex(({ label }) => label === 'No');
  if (index === -1 || !FROM_SUBAGENT.test(body.split('\n')[0] ?? '')) return AFTER_REFUSAL;
  return { kind: 'field', behind: { index, opener: '\t', needsPointer: true } };
}

/** For opencode. Its pointer begins on "Allow once", and on its last choice Enter refuses. */
function waysWithoutPointer({ body, hasTop }: ScreenDialog): Pick<Offer, 'choices' | 'note' | 'isUnclear'> {
  if (!hasTop) return { choices: [REFUSAL], isUnclear: true, note: `Its pane is too small to show this. ${TO_ALLOW}` };
  if (body.includes(WOULD_ALWAYS_ALLOW)) return { choices: [REFUSAL], note: `An answer has been begun. ${TO_ALLOW}` };
  return { choices: [{ key: '1', label: 'Allow once', keys: '\r' }, REFUSAL] };
}

function offerPermission<R extends Request>(requests: [R, ...R[]], dialog: ScreenDialog): Offer<R> {
  const { question, options, body, hasTop, isCut } = dialog;
  const [request, another] = requests;
  const summary = another ? oneLine(`one of ${requests.map(summaryOf).join(' or ')}`) : summaryOf(request);
  const isPlaced = requests.every((each) => isFolderCertain(each, dialog));
  const offer = { kind: 'permission' as const, summary, requests, question, ...(!isPlaced && { onScreen: body }) };
  // With no menu in sight, something else may have the keyboard.
  if (options.length === 0)
    return { ...offer, choices: [], isUnclear: true, note: `Its choices are not in sight. ${IN_ITS_PANE}` };
  const reply = refusalWithText(dialog);
  const onlyNo = (why: string, isUnclear = true): Offer<R> => ({
    ...offer,
    ...{ choices: [REFUSAL], reply, isUnclear, note: `${why} ${TO_ALLOW}` },
  });
  if (another) return onlyNo(`It asks about one of these ${requests.length}, and Spinney cannot tell which.`);
  if (request.isCut) return onlyNo(`This is only the start: it is over ${MAX_REQUEST_CHARS} characters.`, false);
  if (!isPlaced && (isCut || !hasTop)) return onlyNo('Its pane is too small to show where these files are.');
  if (dialog.hidesPointer) return { ...offer, reply, ...waysWithoutPointer(dialog) };
  // The others refuse, or open a field or an editor in its pane.
  const agreeing = waysThrough(options, String).filter((way) => AGREES.test(way.label) && !isCutShort(way));
  const isUnclear = options.some(isCutShort) || !(hasTop || options.some(({ label }) => label.startsWith('No')));
  return { ...offer, choices: [...ifFewEnough(agreeing), REFUSAL], reply, isUnclear };
}

function summaryOn({ whole, body, question, options }: ScreenDialog, { profile, reading }: Asker): string {
  const lastWords = (text: string): string | undefined => text.split('\n').findLast((line) => /\p{L}/u.test(line));
  // Under a pointer's menu, and under any dialog of the built-in agents, there are only hints.
  const prompt = profile.hasHooks || options.some(({ isCurrent }) => isCurrent) ? undefined : lastWords(whole);
  const asked = prompt && (options.length === 0 || prompt.includes('?')) ? prompt : question;
  return oneLine(reading?.detail ?? asked ?? prompt ?? lastWords(body) ?? lastWords(whole) ?? '');
}

/** What a screen that is all in sight can be answered with. */
function answersOn(
  { whole, options }: ScreenDialog,
  { profile, reading }: Asker,
): Pick<Offer, 'choices' | 'reply' | 'note'> {
  const hasPointer = options.some(({ isCurrent }) => isCurrent);
  if (options.some(({ label }) => /^\[.\] /.test(label)))
    return { choices: [], note: `It takes several choices. ${IN_ITS_PANE}` };
  // Not every menu with a pointer heeds a number. A plain list is followed by a line to type on.
  const ways = ifFewEnough(waysThrough(options, (number) => (hasPointer ? undefined : `${number}\r`)));
  const choices = ways.filter((way) => !(profile.hasHooks && isCutShort(way)));
  if (options.length === 0 && /enter to (submit|continue|confirm)/i.test(nonEmptyLines(whole).slice(-2).join(' ')))
    return { choices: [{ key: '1', label: 'Press Enter', keys: '\r' }] };
  // Menus and the built-in agents' dialogs pass over letters, and the inbox would show a password as it was typed.
  const takesText = !hasPointer && (!profile.hasHooks || reading?.takesText) && !ASKS_SECRET.test(lastLineOf(whole));
  if (takesText) return { choices, reply: { kind: 'field' } };
  return choices.length > 0 ? { choices } : { choices, note: IN_ITS_PANE };
}

function answersWithoutPointer(dialog: ScreenDialog): Partial<Offer<never>> {
  const { body, whole, options } = dialog;
  const [, subject = ''] = nonEmptyLines(body);
  if (isRowOfChoices(dialog))
    return {
      summary: oneLine(subject.replace(/^\W+/, '')),
      onScreen: body,
      reply: AFTER_REFUSAL,
      ...waysWithoutPointer(dialog),
    };
  const isSummary = options.length === 0 && / tab +enter submit/.test(lastLineOf(whole));
  return isSummary ? { choices: [{ key: '1', label: 'Submit', keys: '\r' }] } : { note: IN_ITS_PANE };
}

function lastLineOf(text: string): string {
  return nonEmptyLines(text).at(-1) ?? '';
}

function offerScreen(dialog: ScreenDialog, asker: Asker): Offer<never> {
  const { whole, body, options, isCut, mayBeCut } = dialog;
  const { hasHooks } = asker.profile;
  const lastLine = lastLineOf(whole);
  const byItsMenu = options.some(({ label }) => AGREES.test(label)) ? 'permission' : 'question';
  const offer: Offer<never> = {
    kind: YES_OR_NO.test(lastLine) ? 'permission' : (reportedKind(asker.reading) ?? byItsMenu),
    summary: summaryOn(dialog, asker),
    ...{ requests: [], question: null, choices: [], onScreen: whole, isUnclear: isCut || mayBeCut },
  };
  // What any other program has printed before its question fills its screen as a matter of course.
  if (isCut || (mayBeCut && hasHooks))
    return { ...offer, note: `Its pane is too small to show all of this. ${IN_ITS_PANE}` };
  if (dialog.hidesPointer) return { ...offer, ...answersWithoutPointer(dialog) };
  if (YES_OR_NO.test(lastLine)) {
    const [yes, no] = /yes\/no/i.test(lastLine) ? ['yes', 'no'] : ['y', 'n'];
    const choices = [
      { key: '1', label: 'Yes', keys: `${yes}\r` },
      { key: NO, label: 'No', keys: `${no}\r` },
    ];
    return { ...offer, choices, reply: { kind: 'field' } };
  }
  const answers = answersOn(dialog, asker);
  const repeatsMenu = hasHooks && options.length > 0 && answers.choices.length === options.length;
  return { ...offer, ...answers, onScreen: repeatsMenu ? body : whole };
}

/** `open` are the requests that the agent has reported, and that may not have been answered yet. */
export function offerFor<R extends Request>(dialog: ScreenDialog, open: R[], asker: Asker): Offer<R> {
  const candidates = fitting(open, dialog, asker.reading?.message ?? asker.reading?.detail);
  const [first, ...others] = candidates.filter(({ kind }) => kind !== 'questions');
  if (first) return offerPermission([first, ...others], dialog);
  const last: Request | undefined = candidates.at(-1);
  const offer = last?.kind === 'questions' && offerQuestion(last as R, last.questions, dialog, asker);
  return offer || offerScreen(dialog, asker);
}
