// Writes a commit's subject in a repository's style.

import { basename, dirname } from 'node:path/posix';
import { maxBy } from 'es-toolkit';
import { plural, printable } from '../../base/text.ts';
import type { Changes, Edit } from '../../git/snapshot/changes.ts';
import { isAbsent } from '../../git/trees.ts';
import { shortened } from './cutting.ts';
import type { Style } from './style.ts';
import { CONVENTIONAL } from './task.ts';
import { inflected, type Kind, leadingVerb } from './verbs.ts';

const MAX_SUBJECT_CHARS = 72;
const MAX_FILES_CHARS = 45;
const MAX_SCOPE_CHARS = 24;

export interface ChangedFile {
  path: string;
  change: 'add' | 'update' | 'remove';
}

/** A change to nothing but such files is of that kind, whatever the task called it. */
const KIND_OF_FILES: [Kind, RegExp][] = [
  ['ci', /^(\.github\/workflows\/|\.circleci\/|\.gitlab-ci\.yml$)/],
  ['test', /(^|\/)(tests?|spec|__tests__|e2e)\/|[._](test|spec)\.\w+$|(^|\/)test_[^/]+$/],
  ['docs', /^docs?\/|\.(md|mdx|rst|adoc)$/],
  [
    'build',
    /(^|\/)(package(-lock)?\.json|[\w-]+\.lock|pnpm-lock\.yaml|Cargo\.toml|go\.(mod|sum)|Dockerfile|Makefile)$/,
  ],
];
const EMOJI: Record<Kind, [emoji: string, code: string]> = {
  feat: ['✨', 'sparkles'],
  fix: ['🐛', 'bug'],
  refactor: ['♻️', 'recycle'],
  perf: ['⚡️', 'zap'],
  docs: ['📝', 'memo'],
  test: ['✅', 'white_check_mark'],
  ci: ['👷', 'construction_worker'],
  build: ['📦️', 'package'],
  chore: ['🔧', 'wrench'],
};
/** Folders that say nothing of what is in them. */
const CONTAINER = /^(src|lib|app|apps|packages|crates|pkg|internal|cmd|source|main|java|\.)$/;
/** Not a standard's name, such as UTF-8. */
const TICKET = /[[(]?\b(?!(?:UTF|SHA|ISO|RFC|AES|CVE|HTTP|TLS|GPT)-)([A-Z]{2,10}-\d+)\b[\])]?:?/;

export function filesIn({ edited, untracked }: Changes): ChangedFile[] {
  const changeOf = ({ deleted, committed }: Edit): ChangedFile['change'] =>
    deleted ? 'remove' : isAbsent(committed) ? 'add' : 'update';
  return [
    ...edited.map((edit) => ({ path: edit.path, change: changeOf(edit) })),
    ...untracked.map((path) => ({ path, change: 'add' as const })),
  ];
}

function commonFolder(paths: string[]): string {
  let folder = dirname(paths[0] ?? '');
  while (folder !== '.' && !paths.every((path) => path.startsWith(`${folder}/`))) folder = dirname(folder);
  return folder;
}

/** For work that has no task to be named after. */
export function describeFiles(files: ChangedFile[]): string {
  const paths = files.map(({ path }) => path);
  const [first] = files;
  const verb = first && files.every(({ change }) => change === first.change) ? first.change : 'update';
  const names = [...new Set(paths.slice(0, 4).map((path) => basename(path)))];
  const listed = [names.slice(0, -1).join(', '), ...names.slice(-1)].filter(Boolean).join(' and ');
  if (files.length <= 3 && names.length === files.length && listed && listed.length <= MAX_FILES_CHARS)
    return printable(`${verb} ${listed}`);
  const folder = commonFolder(paths);
  return printable(`${verb} ${plural(files.length, 'file')}${folder === '.' ? '' : ` in ${folder}`}`);
}

function kindOf(words: string, paths: string[]): Kind {
  const [ofFiles] =
    KIND_OF_FILES.find(([, pattern]) => paths.length > 0 && paths.every((path) => pattern.test(path))) ?? [];
  return ofFiles ?? leadingVerb(words)?.kind ?? 'chore';
}

/** One that is in use and that most of the files lie in, or else that the words name. */
function knownScope(words: string, paths: string[], { scopes }: Style): string | undefined {
  const places = paths.map((path) => `/${path.toLowerCase().replace(/(?<=\w)\.[^/]*$/, '')}/`);
  const countIn = (scope: string): number =>
    places.filter((place) => place.includes(`/${scope.toLowerCase()}/`)).length;
  const best = maxBy(scopes, countIn);
  if (best && countIn(best) * 2 >= Math.max(1, paths.length)) return best;
  const said = words.toLowerCase().split(' ').slice(1);
  return scopes.find((scope) => said.includes(scope.toLowerCase()));
}

function newScope(paths: string[]): string | undefined {
  const [first] = paths;
  const folder = commonFolder(paths)
    .split('/')
    .find((part) => !CONTAINER.test(part));
  const scope = folder ?? (first && paths.length === 1 ? basename(first).replace(/(?<=\w)\..*/, '') : '');
  return /^[\w.-]+$/.test(scope) && scope.length <= MAX_SCOPE_CHARS ? scope : undefined;
}

/** The prefix that the style asks for, and the words without what has moved into it. */
function prefixed(asked: string, paths: string[], style: Style, givenScope?: string): [prefix: string, words: string] {
  const { form, mark } = style;
  const [isTyped, type = '', typedScope, breaking = '', rest = ''] = CONVENTIONAL.exec(asked) ?? [];
  // The user has written the subject out.
  if (isTyped) return [`${type}${typedScope ? `(${typedScope})` : ''}${breaking}: `, rest];
  const kind = kindOf(asked, paths);
  // A linter may allow only the scopes that it lists, and a type can do without one.
  const scope =
    givenScope ?? knownScope(asked, paths, style) ?? (form === 'conventional' ? undefined : newScope(paths));
  const [mention = '', ticket] = TICKET.exec(asked) ?? [];
  const others = asked
    .replace(mention, '\0')
    .replace(/( (for|in|from|see))? ?\0/, '')
    .trim();
  const withoutTicket = others.includes(' ') ? others : asked;
  if (form === 'conventional') return [`${kind}${scope && scope !== kind ? `(${scope})` : ''}: `, asked];
  if (form === 'emoji') return [`${EMOJI[kind][0]} `, asked];
  if (form === 'emojiCode') return [`:${EMOJI[kind][1]}: `, asked];
  if (form === 'area' && scope) return [`${scope}: `, asked];
  if (form === 'bracketedArea' && scope) return [`[${scope}] `, asked];
  if (form === 'ticket' && ticket) return [ticket + mark, withoutTicket];
  if (form === 'bracketedTicket' && ticket) return [`[${ticket}]${mark}`, withoutTicket];
  return ['', asked];
}

/** Only an ordinary word changes its case, and not a name such as `iOS` or `README`. */
function cased(words: string, { isCapitalised }: Style): string {
  return words.replace(/^\p{L}(?=[\p{Ll}']*( |$))/u, (first) =>
    isCapitalised ? first.toUpperCase() : first.toLowerCase(),
  );
}

/** A further order is known by its article, since "and export" may be a noun. After "to", it is no order. */
function inTense(words: string, { tense }: Style): string {
  if (leadingVerb(words)?.tense !== 'imperative') return words;
  return words.replace(/^\w+|(?<=(?:,| and) )(?<!\b(?:to|[Ll]et|[Mm]ake) .*)\w+(?= (?:an?|the) )/g, (word) => {
    const found = leadingVerb(word);
    return found?.tense === 'imperative' ? inflected(found.verb, tense) : word;
  });
}

/** `scope` is for a caller that knows it better than the paths tell. */
export function subjectFor(asked: string, paths: string[], style: Style, scope?: string): string {
  const [prefix, words] = prefixed(asked, paths, style, scope);
  const stop = style.hasFullStop ? '.' : '';
  const text = CONVENTIONAL.test(asked) ? words : cased(inTense(words, style), style);
  const fitted = shortened(text, Math.max(MAX_SCOPE_CHARS, MAX_SUBJECT_CHARS - prefix.length - stop.length));
  return prefix + fitted + (fitted.endsWith('…') ? '' : stop);
}
