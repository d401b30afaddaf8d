import { closest } from 'fastest-levenshtein';
import { type ParseError, parseTree, stripComments } from 'jsonc-parser';
import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import { reportOf } from '../../../base/errors.ts';
import { model as modelField, prompt as promptField } from '../../../protocol/methods/declare.ts';
import type { Placement, PlannedTask } from '../../../protocol/methods/tasks.ts';
import { MAX_TASK_SECONDS } from '../../../protocol/methods/tasks.ts';
import { requireValidName, sameName } from '../../../worktree/create/names.ts';

const KEYS = ['name', 'prompt', 'agent', 'model', 'command', 'isolation', 'from', 'timeout', 'host', 'needs'];
const SECONDS_IN: Record<string, number> = { '': 1, s: 1, m: 60, h: 3600 };
const ADVICE: Record<string, string> = {
  BLOCK_AS_IMPLICIT_KEY: 'Put text that holds ": " in quotes.',
  MULTIPLE_DOCS: 'Keep all tasks in one list, without "---" between them.',
  TAG_RESOLVE_FAILED: 'Put text that starts with "!" in quotes.',
};

type Path = (string | number)[];

export interface Mistake {
  line: number;
  text: string;
}

interface Source {
  /** Every scalar in it is text or null: a task may be named `007`, and its command may be `true`. */
  value: unknown;
  mistakes: Mistake[];
  /** Of the last step of the path that is written out. */
  lineOf(path: Path): number;
}

interface Entry {
  task: PlannedTask;
  /** Records a mistake at that key of the task. */
  complain(text: string, ...path: Path): void;
}

interface SwarmFile {
  /** In the file's order, but with each after those that it needs. */
  entries: Entry[];
  mistakes: Mistake[];
}

function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function inWords(error: unknown): string {
  const { message, hint } = reportOf(error);
  return `${message} ${hint}`;
}

/** Finds every mistake that the text alone can show. */
export function readSwarmFile(text: string, placement: Placement = { hosts: [], fallback: null }): SwarmFile {
  const file = readEntries(text, placement);
  if (file.mistakes.length > 0) file.mistakes.unshift(...findOddSpace(text));
  return file;
}

/** Text from a web page may have these. YAML takes them for letters, and complains of something else. */
function findOddSpace(source: string): Mistake[] {
  const found = /(?! )\p{Zs}/u.exec(source);
  if (!found) return [];
  const code = found[0].charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
  const what = code === '00A0' ? 'a no-break space' : 'an unusual space';
  const line = source.slice(0, found.index).split(/\r\n?|\n/).length;
  return [{ line, text: `It holds ${what} (U+${code}). Replace it with an ordinary space.` }];
}

function readEntries(text: string, placement: Placement): SwarmFile {
  const { value, mistakes, lineOf } = readSource(text);
  if (mistakes.length > 0) return { entries: [], mistakes };
  const complainAt =
    (...base: Path): Entry['complain'] =>
    (text, ...path) =>
      mistakes.push({ line: lineOf([...base, ...path]), text });

  const [list, base] = isMapping(value) ? [value.tasks, ['tasks']] : [value, []];
  if (isMapping(value)) findUnknownKeys(value, ['tasks'], complainAt());
  if (!Array.isArray(list) || list.length === 0) {
    complainAt(...base)('"tasks" must be a list of at least one task, as in: tasks: [{name: test, command: make}]');
    return { entries: [], mistakes };
  }
  const entries = list.flatMap((item: unknown, index): Entry[] => {
    const complain = complainAt(...base, index);
    if (isMapping(item)) return [{ task: readTask(item, complain), complain }];
    complain('A task must have keys, as in: {name: test, command: make}');
    return [];
  });
  checkNames(entries);
  placeOnHosts(entries, placement);
  return { entries: inOrderOfNeed(entries), mistakes };
}

function findUnknownKeys(mapping: object, known: string[], complain: Entry['complain']): void {
  for (const key of Object.keys(mapping).filter((each) => !known.includes(each)))
    complain(`Unknown key "${key}". The nearest is "${closest(key.toLowerCase(), known)}".`, key);
}

function readTask(item: Record<string, unknown>, complain: Entry['complain']): PlannedTask {
  findUnknownKeys(item, KEYS, complain);
  const has = (key: string): boolean => (item[key] ?? null) !== null;
  const textAt = (key: string): string | undefined => {
    const value = item[key];
    if (!has(key)) return undefined;
    const isText = typeof value === 'string' && value.trim() !== '';
    const field = key === 'model' ? modelField : promptField;
    const problem = isText ? field.safeParse(value).error?.issues[0]?.message : 'must be some text';
    if (isText && !problem) return value;
    complain(`"${key}" ${problem}.${typeof value === 'object' ? ' Put it in quotes.' : ''}`, key);
    return undefined;
  };
  const texts = KEYS.filter((key) => key !== 'needs').map(textAt);
  const [name = '', prompt, agent, model, command, isolation = 'worktree', from, timeout, host] = texts;

  if (!has('name')) complain('This task has no "name".');
  if (!has('prompt') && !has('command')) complain('This task needs a "prompt" or a "command".');
  for (const key of ['prompt', 'agent', 'model'])
    if (has(key) && has('command')) complain(`"${key}" and "command" both say what to run. Keep one.`, key);
  if (!['worktree', 'none'].includes(isolation)) complain('"isolation" must be "worktree" or "none".', 'isolation');
  const plain = isolation === 'none' || undefined;
  if (plain && from) complain('"from" needs a worktree, and this task has "isolation: none".', 'from');
  return {
    name,
    agent,
    model,
    prompt,
    command: command === undefined ? undefined : ['/bin/sh', '-c', command],
    plain,
    from,
    host,
    timeoutSeconds: timeout === undefined ? undefined : readTimeout(timeout, complain),
    needs: readNeeds(item.needs ?? [], complain),
  };
}

function readTimeout(text: string, complain: Entry['complain']): number {
  const [, number, unit = ''] = /^(\d+(?:\.\d+)?(?:[eE][+-]?\d+)?) ?([smh]?)$/.exec(text) ?? [];
  const seconds = Number(number) * (SECONDS_IN[unit] ?? 1);
  const advice = `Write it as 90 (seconds), 10m or 2h, up to ${MAX_TASK_SECONDS} seconds.`;
  if (!(seconds > 0 && seconds <= MAX_TASK_SECONDS)) complain(`"${text}" is not a time-out. ${advice}`, 'timeout');
  return seconds;
}

function readNeeds(value: unknown, complain: Entry['complain']): string[] {
  const needs = [value].flat();
  if (needs.every((need) => typeof need === 'string')) return needs;
  complain('"needs" must be a name, or a list of names.', 'needs');
  return [];
}

function checkNames(entries: Entry[]): void {
  const names = entries.map(({ task }) => task.name);
  entries.forEach(({ task: { name, needs }, complain }, index) => {
    try {
      if (name !== '') requireValidName(name);
    } catch (error) {
      complain(inWords(error), 'name');
    }
    if (name !== '' && names.slice(0, index).some((earlier) => sameName(earlier, name)))
      complain(`An earlier task is called "${name}" too. Rename one.`, 'name');
    needs.forEach((need, at) => {
      if (names.includes(need)) return;
      complain(`There is no task "${need}". The nearest is "${closest(need, names)}".`, 'needs', at);
    });
  });
}

function placeOnHosts(entries: Entry[], { hosts, fallback }: Placement): void {
  for (const { task, complain } of entries) {
    if (task.host && !hosts.includes(task.host)) {
      const next = hosts.length > 0 ? `The hosts are: ${hosts.join(', ')}.` : 'Add it with "spinney host add".';
      complain(`There is no host "${task.host}". ${next}`, 'host');
    }
    task.host ??= fallback ?? undefined;
  }
  const placeOf = ({ name, host }: PlannedTask): string => `${name} runs on ${host ?? 'this machine'}`;
  for (const { task, complain } of entries) {
    task.needs.forEach((need, at) => {
      const needed = entries.find((other) => other.task.name === need)?.task;
      if (!needed || needed.host === task.host) return;
      const next = 'Work cannot pass between machines, so give both the same "host".';
      complain(`${placeOf(task)}, and ${placeOf(needed)}. ${next}`, 'needs', at);
    });
  }
}

function inOrderOfNeed(entries: Entry[]): Entry[] {
  const ordered = new Set<Entry>();
  const place = (entry: Entry, trail: Entry[]): void => {
    if (ordered.has(entry)) return;
    const chain = [...trail, entry];
    for (const [at, need] of entry.task.needs.entries()) {
      const needed = entries.find(({ task }) => task.name === need);
      if (needed && chain.includes(needed)) {
        const circle = [entry, ...chain.slice(chain.indexOf(needed))].map(({ task }) => task.name);
        entry.complain(`These wait for each other: ${circle.join(' → ')}. Take one out of "needs".`, 'needs', at);
      } else if (needed) place(needed, chain);
    }
    ordered.add(entry);
  };
  for (const entry of entries) place(entry, []);
  return [...ordered];
}

/** JSON is YAML, once its comments are blanked. */
function asYaml(text: string): string {
  const errors: ParseError[] = [];
  parseTree(text, errors, { allowTrailingComma: true });
  return errors.length === 0 ? stripComments(text, ' ').replaceAll('\t', ' ') : text;
}

/** Reads YAML or JSON, and remembers where each part stood. */
function readSource(text: string): Source {
  const lineCounter = new LineCounter();
  const options = { lineCounter, schema: 'failsafe', merge: true, prettyErrors: false } as const;
  const yaml = asYaml(text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n'));
  const document = parseDocument(yaml, { ...options, customTags: ['null'] });
  const lineAt = (offset = 0): number => lineCounter.linePos(offset).line;

  const lineOf = (path: Path): number => {
    let node: unknown = document.contents;
    let offset = document.contents?.range[0];
    for (const step of path) {
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const written = pair?.key ?? node;
      if (isNode(written)) offset = written.range?.[0];
    }
    return lineAt(offset);
  };

  // What YAML takes for a tag is a misreading too: `command: ! grep x` would lose its "!".
  const mistakes = [...document.errors, ...document.warnings].map(({ pos, code, message }) => ({
    line: lineAt(pos[0]),
    text: `${message.split(';')[0]}. ${ADVICE[code] ?? ''}`.trim(),
  }));
  visit(document, {
    Scalar(_, { tag, range }) {
      if (tag === '!') mistakes.push({ line: lineAt(range?.[0]), text: ADVICE.TAG_RESOLVE_FAILED ?? '' });
    },
    Alias(_, alias) {
      const text = `There is no anchor "${alias.source}". Put text that starts with "*" in quotes.`;
      if (!alias.resolve(document)) mistakes.push({ line: lineAt(alias.range?.[0]), text });
    },
  });
  try {
    return { value: mistakes.length > 0 ? null : document.toJS({ maxAliasCount: 10_000 }), mistakes, lineOf };
  } catch (error) {
    return { value: null, mistakes: [{ line: 1, text: `${(error as Error).message}.` }], lineOf };
  }
}
