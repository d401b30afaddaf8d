// What an agent's hooks say that it asks. They have all of it, where its own dialog may be cut.

import { basename, isAbsolute, normalize, resolve } from 'node:path';
import { omit } from 'es-toolkit';
import * as z from 'zod';
import { QUESTION_TOOLS } from '../../base/known-agents.ts';
import { lettersOf, oneLine } from '../../base/text.ts';
import { gistOf } from '../../protocol/describe/inbox.ts';
import type { ToolCall } from '../../protocol/methods/agents.ts';
import { DIALOG_TOP, isRowOfChoices, type ScreenDialog, unwrapped } from './screen.ts';

export interface Question {
  text: string;
  options: { label: string; description?: string }[];
  takesSeveral: boolean;
}

/** How an agent describes a change to a file. */
export type Change =
  | { path: string; content: string }
  | { path: string; old: string; replacement: string; isEverywhere: boolean }
  | { path: string; diff: string }
  /** Codex's own format, for any number of files. */
  | { envelope: string };

type Asked =
  | { kind: 'command'; command: string }
  | { kind: 'edit'; change: Change }
  | { kind: 'questions'; questions: Question[]; isBlocking: boolean }
  | { kind: 'other'; tool: string };

/** `rest` is the part of the tool's input that the other fields do not tell. */
export type Request = Asked & { rest: Record<string, unknown> } & Pick<ToolCall, 'cwd' | 'isCut'>;

/** A shorter report of Claude Code's has all of its command, unless it has an ellipsis or hides a secret. */
const WHOLE_REPORT_CHARS = 200;

/** In place of its request, opencode shows this while Enter would allow more than that. */
export const WOULD_ALWAYS_ALLOW = 'This will always allow';

const option = z.union([
  z.string().transform((label) => ({ label })),
  z.object({ label: z.string(), description: z.string().optional() }),
]);
const questionList = z
  .array(
    z.object({
      question: z.string().optional(),
      title: z.string().optional(),
      type: z.string().optional(),
      multiSelect: z.boolean().optional(),
      options: z.array(option).nullish(),
    }),
  )
  .min(1);

function questionsIn(given: unknown): Question[] | undefined {
  return questionList.safeParse(given).data?.map(({ question, title, type, multiSelect, options }) => ({
    text: question ?? title ?? '',
    options: type === 'yesno' ? [{ label: 'Yes' }, { label: 'No' }] : type === 'text' ? [] : (options ?? []),
    takesSeveral: !!multiSelect,
  }));
}

/** With the fields of the input that it accounts for. Gemini CLI names no tool here, but a kind of dialog. */
function askedBy({ tool, input }: ToolCall): [Asked, used: string[]] {
  const text = (key: string): string | undefined => (typeof input[key] === 'string' ? input[key] : undefined);
  const [command, content, old, replacement] = ['command', 'content', 'old_string', 'new_string'].map(text);
  const [path, diff] = [text('file_path') ?? text('filePath'), text('fileDiff')];
  const questions = Object.hasOwn(QUESTION_TOOLS, tool) && questionsIn(input.questions);
  const edit = (change: Change, ...used: string[]): [Asked, string[]] => [{ kind: 'edit', change }, used];
  if (questions) return [{ kind: 'questions', questions, isBlocking: !!QUESTION_TOOLS[tool]?.blocks }, ['questions']];
  if (['Bash', 'exec'].includes(tool) && command) return [{ kind: 'command', command }, ['command', 'rootCommand']];
  if (tool === 'apply_patch' && command) return edit({ envelope: command }, 'command');
  if (tool === 'edit' && path && diff) return edit({ path, diff }, 'filePath', 'fileName', 'fileDiff');
  if (tool === 'Write' && path && content !== undefined) return edit({ path, content }, 'file_path', 'content');
  if (tool !== 'Edit' || !path || old === undefined || replacement === undefined) return [{ kind: 'other', tool }, []];
  const change = { path, old, replacement, isEverywhere: input.replace_all === true };
  return edit(change, 'file_path', 'old_string', 'new_string', 'replace_all');
}

export function requestFrom(call: ToolCall): Request {
  const [asked, used] = askedBy(call);
  return { ...asked, rest: omit(call.input, used), cwd: call.cwd, isCut: call.isCut };
}

export function pathsOf(change: Change): string[] {
  if ('path' in change) return [change.path];
  return Array.from(change.envelope.matchAll(/^\s*\*\*\* (?:\w+ File|Move to): (.+)/gm), ([, path = '']) =>
    path.trim(),
  );
}

export function summaryOf(request: Request): string {
  if (request.kind === 'command') return oneLine(`$ ${request.command}`);
  if (request.kind === 'questions') return oneLine(request.questions[0]?.text ?? '');
  if (request.kind === 'edit')
    return oneLine(
      `edit ${pathsOf(request.change)
        .map((path) => basename(path))
        .join(', ')}`,
    );
  if (typeof request.rest.plan === 'string') return `plan: ${gistOf(request.rest.plan)}`;
  return oneLine(`${request.tool} ${Object.values(request.rest).find((value) => typeof value === 'string') ?? ''}`);
}

/** What any dialog about it must show, if it shows all. Agents differ in how they draw a control character. */
function subjectOf(request: Request): string {
  if (request.kind === 'command') return request.command.split(/[^\P{C}\s]/u)[0] ?? '';
  if (request.kind === 'edit') return basename(pathsOf(request.change)[0] ?? '');
  const { file_path: path, url } = request.kind === 'other' ? request.rest : {};
  return typeof path === 'string' ? basename(path) : typeof url === 'string' ? url : '';
}

/** Whether `subjectOf` has all of its command. */
function isWholeCommand(request: Request): boolean {
  return request.kind === 'command' && !request.isCut && subjectOf(request) === request.command;
}

function isCommandIn(told: string, request: Request): boolean {
  const clear = told.replace(/…$|\[REDACTED\].*/s, '');
  const [subject, start] = [unwrapped(subjectOf(request)), unwrapped(clear)];
  const mayBeCut = clear !== told || told.length >= WHOLE_REPORT_CHARS;
  if (mayBeCut && subject.startsWith(start)) return true;
  return isWholeCommand(request) ? start === subject : start.startsWith(subject);
}

/** Claude Code reports the start of the dialog that is open, as in "approve Bash: npm test". */
function fitsReport(request: Request, report: string): boolean {
  const [, verb = '', told = ''] = /^(.*?)(?:: (.*))?$/s.exec(report) ?? [];
  const [subject, start] = [lettersOf(subjectOf(request)), lettersOf(told)];
  if (request.kind === 'questions' || !verb.startsWith('approve'))
    return request.kind === 'questions' && verb === 'answer';
  if (request.kind === 'command') return verb.includes('Bash') && isCommandIn(told, request);
  if (request.kind === 'other' && request.tool.startsWith('mcp__')) return report.includes('(MCP)');
  if (subject === '') return !/^approve (Bash|Update|Write|Read|Fetch)$|\(MCP\)/.test(verb);
  return verb !== 'approve Bash' && (start.includes(subject) || (start !== '' && subject.startsWith(start)));
}

/** opencode shows the start of a command, and gives no sign that there is more. */
function fitsStart(request: Request, { body, hasTop }: ScreenDialog): boolean {
  const [shown, subject] = [unwrapped(body.replace(/^.*/, '')), unwrapped(subjectOf(request))];
  if (!hasTop || body.includes(WOULD_ALWAYS_ALLOW)) return true;
  if (request.kind === 'edit') return /^.(Edit|Patch)/.test(shown) && shown.includes(subject);
  return request.kind === 'command' && `$${subject}`.startsWith(shown.slice(0, subject.length + 1));
}

function fitsScreen(request: Request, dialog: ScreenDialog): boolean {
  const { body, question, options, hasTop, isCut } = dialog;
  if (request.kind === 'questions') return !!questionOn(dialog, request.questions);
  if (dialog.hidesPointer) return isRowOfChoices(dialog) && fitsStart(request, dialog);
  const subject = subjectOf(request);
  // A command that holds the words with which a dialog begins would pass for that dialog's top.
  const showsAll = hasTop && !isCut && !body.includes('…') && !DIALOG_TOP.test(subject);
  if (showsAll && !lettersOf(body).includes(lettersOf(subject))) return false;
  // Codex ends with the command, which tells it from one that only begins the same.
  const endsWithCommand = showsAll && isWholeCommand(request) && question?.includes('following command');
  if (endsWithCommand && !unwrapped(body).endsWith(unwrapped(`$${subject}`))) return false;
  if (!question) return options.length === 0 || options.some(({ label }) => /^(Yes|Allow)\b/.test(label));
  if (request.kind === 'other') return !/following (command|edits)|this change|\[Shell\]/.test(question);
  // Of a long command, Claude Code has room only for the end, above a broken rule.
  const [end = '', belowRule] = body.split(/^╌{8,}$/m).map(lettersOf);
  if (!hasTop && request.kind === 'command' && belowRule === lettersOf(question) && end !== '')
    return lettersOf(subject).endsWith(end);
  const heading = hasTop ? body.split('\n')[0] : '';
  return (request.kind === 'command' ? /command|execution/ : /edit|change|create|overwrite/).test(
    `${heading} ${question}`,
  );
}

/**
 * The requests that the open dialog may be about. An agent that calls several tools at once reports them all, and then
 * asks about one at a time. A request is ruled out only by what the agent shows, so more than one may be left.
 */
export function fitting<T extends Request>(requests: T[], dialog: ScreenDialog, report?: string): T[] {
  // That is all that Claude Code says of a very long command, and opencode never says more.
  const told = report === 'permission prompt' || dialog.hidesPointer ? undefined : report;
  return requests.filter((request) => (told ? fitsReport(request, told) : fitsScreen(request, dialog)));
}

/**
 * Codex may apply a patch in another folder than the one that it tells its hook, and only its dialog has the full paths.
 * One of those settles it for all, if no other path of the patch could have led there.
 */
export function isFolderCertain(request: Request, { body }: ScreenDialog): boolean {
  if (request.kind !== 'edit' || !('envelope' in request.change)) return true;
  const destinations = body.split(/^ *Destination:/m).map(unwrapped);
  const paths = pathsOf(request.change).map(normalize);
  const endings = paths.map((path) => unwrapped(path.replace(/^(\.\.\/)*\/?/, '/')));
  const settlesIt = (path: string): boolean => {
    const full = unwrapped(resolve(request.cwd ?? '/', path));
    return destinations.includes(full) && endings.filter((ending) => full.endsWith(ending)).length === 1;
  };
  return paths.every(isAbsolute) || paths.some((path) => !/^(\.\.)?\//.test(path) && settlesIt(path));
}

/** The one of several questions that is being asked. A small pane may show only its end, or only an option. */
export function questionOn({ body, options }: ScreenDialog, questions: Question[]): Question | undefined {
  const agrees = (question: Question): boolean =>
    options.length === 0
      ? question.options.length === 0
      : options.every(({ number = 0, label }) => {
          const own = question.options[number - 1];
          return !own || lettersOf(label).startsWith(lettersOf(own.label).slice(0, 12));
        });
  const possible = questions.filter(agrees);
  const named = possible.filter(({ text }) => lettersOf(body).includes(lettersOf(text)));
  const [only, another] = named.length > 0 || options.length === 0 ? named : possible;
  return another ? undefined : only;
}
