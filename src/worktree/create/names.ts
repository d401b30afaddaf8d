import { basename } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import type { Project } from '../../base/project.ts';
import { slugsOf } from './naming/slugs.ts';
import { wordsOf } from './naming/terms.ts';

const MAX_NAME_LENGTH = 48;

const WORDS = `amber birch cedar delta ember fern gorse hazel iris juniper kestrel larch maple nettle otter pine quill
  rowan sorrel teal umber vetch willow yarrow`.split(/\s+/);

/** A name is a folder, the end of a branch name and a command's argument, and must be safe as each. */
export function requireValidName(name: string): void {
  const wellFormed = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]*$/u.test(name) && !/\.\.|\.$|\.lock$/.test(name);
  if (wellFormed && name !== 'HEAD' && name.length <= MAX_NAME_LENGTH) return;
  const suggestion = wordsOf(name).join('-').slice(0, MAX_NAME_LENGTH) || WORDS[0];
  const hint = `Use up to ${MAX_NAME_LENGTH} letters, digits, dots, dashes and underscores, as in "${suggestion}".`;
  throw new SpinneyError('bad-name', `"${name}" cannot name a session.`, hint);
}

/** The nearest to a folder's name that a session can have. */
export function nameForFolder(folder: string): string {
  const plain = folder.replace(/[^\p{L}\p{M}\p{N}._-]+|\.{2,}|\.(?=lock)/gu, '-').replace(/^[^\p{L}\p{N}]+/u, '');
  const name = plain.slice(0, MAX_NAME_LENGTH).replace(/[.\ud800-\udbff-]+$/, '');
  return name === '' || name === 'HEAD' ? 'adopted' : name;
}

/** `stem`, then `stem-2`, `stem-3` and so on. */
export function* numbered(stem: string): Generator<string, never> {
  yield stem;
  const short = [...stem].slice(0, MAX_NAME_LENGTH - 6).join('');
  for (let number = 2; ; number++) yield `${short}-${number}`;
}

/** Names to try, without end: from the prompt if it has any words, else memorable ones. `others` are the prompts in use. */
export function* candidateNames(prompt = '', others: string[] = []): Generator<string, never> {
  let best: string | undefined;
  for (const slug of slugsOf(prompt, others)) {
    best ??= slug;
    yield slug;
  }
  if (best) yield* numbered(best);
  yield* WORDS;
  for (let number = 2; ; number++) yield* WORDS.map((word) => `${word}-${number}`);
}

/** macOS file systems tell neither letter case nor Unicode forms apart. */
export function sameName(one: string, other: string): boolean {
  return one.normalize().toLowerCase() === other.normalize().toLowerCase();
}

/** Compose takes only lower-case ASCII, and would otherwise use the name of the folder that holds its file. */
export function composeProjectFor({ root }: Project, name: string, id: string): string {
  const plain = `${basename(root)}-${name}-${id}`.toLowerCase();
  return plain.replace(/[^a-z0-9]+/g, '-').replace(/^-/, '');
}

/** As in "fix-login" for "ann/fix-login". */
export function nameAfterBranch(branch: string): string | undefined {
  return fitted(basename(branch).match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? []) || undefined;
}

/** As in "12-login-redirect". */
export function nameAfterIssue({ number, title }: { number: number; title: string }): string {
  const [slug] = slugsOf(title, []);
  return slug ? `${number}-${slug}` : `issue-${number}`;
}

function fitted(words: string[]): string {
  return words
    .join('-')
    .slice(0, MAX_NAME_LENGTH)
    .replace(/[-\ud800-\udbff]+$/, '');
}
