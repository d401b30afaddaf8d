import type { Command } from 'commander';
import { printable } from '../../base/text.ts';
import { Invocation } from '../invocation.ts';
import { type Candidate, type Expectation, expectationAt } from './expect.ts';
import { lookUp, type Stored } from './look-up.ts';
import { SHELLS } from './shells.ts';

/** The shell has expanded nothing, and these two are how a folder is usually named. */
function expanded(folder: string): string {
  return folder.replace(/^~(?=\/|$)|\$\{?(\w+)\}?/g, (typed, variable = 'HOME') => process.env[variable] ?? typed);
}

async function candidatesFor(
  wants: Candidate[] | Stored,
  { folder = '.', given = [], lead = '' }: Expectation,
): Promise<Candidate[]> {
  const locate = () => new Invocation(expanded(folder), false).locate().catch(() => undefined);
  const found = Array.isArray(wants) ? wants : await lookUp(wants, (await locate())?.project);
  return found
    .filter(({ word }) => word !== '' && word === printable(word) && !given.includes(word))
    .map(({ word, about }) => ({ word: lead + word, about }));
}

/** The answer to a shell's script. A failure is an empty one, since an error would land in the line being typed. */
async function answerTo(root: Command, [name = '', ...args]: string[]): Promise<string[]> {
  const shell = SHELLS.get(name);
  if (!shell) return [];
  const expectation = expectationAt(root, shell.wordsIn(args));
  const { wants } = expectation;
  if (wants === 'files' || wants === 'folders') return [wants];
  return ['words', ...shell.linesFor(await candidatesFor(wants, expectation).catch(() => []), args)];
}

export async function complete(root: Command, args: string[]): Promise<void> {
  process.stdout.write(`${(await answerTo(root, args)).join('\n')}\n`);
}
