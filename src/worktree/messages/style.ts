// Learns the form of a repository's commit subjects.

import { countBy, maxBy, uniq } from 'es-toolkit';
import type { Git } from '../../git/git.ts';
import { CONVENTIONAL } from './task.ts';
import { leadingVerb, type Tense } from './verbs.ts';

const COMMITS_READ = 60;
const EXAMPLES = 10;

/** What can stand before the words of a subject. The first that matches counts. */
const PREFIXES = {
  conventional: /^[a-z]+(?:\((?<scope>[^()]+)\))?!?: /i,
  ticket: /^[A-Z]{2,10}-\d+(?<mark>:? )/,
  bracketedTicket: /^\[[A-Z]{2,10}-\d+\](?<mark>:? )/,
  area: /^(?<scope>[\w./-]+(?:, ?[\w./-]+)*): /,
  bracketedArea: /^\[(?<scope>[^\]]+)\] /,
  emoji: /^\p{Extended_Pictographic}\ufe0f? ?/u,
  emojiCode: /^:\w+: /,
  plain: /^/,
};
type Form = keyof typeof PREFIXES;

const BOT = /\[bot\]|\bbot\b|dependabot|renovate|github-actions|semantic-release|spinney@localhost/i;
/** Git, a forge, a release tool or Spinney 0.1.0 chose these words. */
const GENERATED =
  /^(Merge (branch|pull|remote|tag)|Revert "|(fixup|squash|amend)! |Initial commit$|Add files via upload|Add the (uncommitted )?work of |(Release |Version )?v?\d+\.\d+\S*$)/;

export interface Style {
  form: Form;
  /** The scopes or areas in use, the latest first. */
  scopes: string[];
  /** What follows a ticket's key. */
  mark: string;
  isCapitalised: boolean;
  hasFullStop: boolean;
  tense: Tense;
  /** The latest subjects that people wrote. */
  examples: string[];
}

function parse(subject: string): { form: Form; scope?: string; mark?: string; words: string } {
  const forms = Object.keys(PREFIXES) as Form[];
  const has = (form: Form): boolean => (form === 'conventional' ? CONVENTIONAL : PREFIXES[form]).test(subject);
  const form = forms.find(has) ?? 'plain';
  const prefix = PREFIXES[form].exec(subject);
  return { form, ...prefix?.groups, words: subject.slice(prefix?.[0].length).replace(/ \(#\d+\)$/, '') };
}

export function scopeIn(subject: string): string | undefined {
  return parse(subject).scope;
}

/** The value that more than half have. */
function usual<T extends string | boolean>(values: T[]): T | undefined {
  const counts = countBy(values, String);
  const top = maxBy(values, (value) => counts[String(value)] ?? 0);
  return (counts[String(top)] ?? 0) * 2 > values.length ? top : undefined;
}

/** From commits that are not merges, the latest first. */
export function styleOf(commits: { author: string; subject: string }[]): Style {
  const subjects = commits.filter(({ author, subject }) => !BOT.test(author) && !GENERATED.test(subject));
  const all = subjects.map(({ subject }) => parse(subject));
  // Where subjects name areas, some of those are called "docs" or "test".
  const hasAreas =
    all.filter(({ form }) => form === 'area').length * 2 > all.filter(({ form }) => form === 'conventional').length;
  const form = usual(all.map(({ form }) => (hasAreas && form === 'conventional' ? 'area' : form))) ?? 'plain';
  const alike = all.filter((each) => each.form === form);
  const scopes = alike.flatMap(({ scope }) => scope?.split(/, ?/) ?? []);
  const texts = alike.map(({ words }) => words);
  const cased = texts.filter((text) => /^[\p{Lu}\p{Ll}]/u.test(text));
  const tenses = texts.flatMap((text) => leadingVerb(text)?.tense ?? []).filter((tense) => tense !== 'gerund');
  return {
    form,
    scopes: uniq(scopes),
    mark: usual(alike.map(({ mark = '' }) => mark)) || ' ',
    isCapitalised: usual(cased.map((text) => /^\p{Lu}/u.test(text))) ?? form !== 'conventional',
    hasFullStop: usual(texts.map((text) => /[^.]\.$/.test(text))) ?? false,
    tense: usual(tenses) ?? 'imperative',
    examples: subjects.slice(0, EXAMPLES).map(({ subject }) => subject),
  };
}

/** Of the commits that lead to any of these tips that exist. */
export async function readStyle(git: Git, tips: string[]): Promise<Style> {
  const format = ['--no-commit-header', '--encoding=UTF-8', '--format=%an <%ae>%x00%s'];
  const range = [`--max-count=${COMMITS_READ}`, '--no-merges', '--ignore-missing', ...tips, '--'];
  const rows = await git.rows(['rev-list', ...format, ...range], '\0');
  return styleOf(rows.map(([author = '', subject = '']) => ({ author, subject })));
}
