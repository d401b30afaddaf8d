// What an agent is told of a failed check.

import { listed, printable } from '../../base/text.ts';
import type { Git } from '../../git/git.ts';
import type { CheckFailure } from '../../protocol/methods/checks.ts';
import type { Outcome } from './check-runner.ts';

/** At four bytes a character, the two together still fit in a prompt. */
const MAX_OUTPUT_CHARS = 10_000;
const MAX_DIFF_CHARS = 12_000;
const MAX_LISTED_FILES = 40;
/** One that git has not been told to ignore holds secrets all the same. */
const OF_ENV_FILE = /^diff --git .*\/\.env/;

/** Harmless text, of a size that fits in a prompt. */
export interface Evidence {
  output: string;
  /** Of the other sessions in the failing set. Empty if there are none. */
  diff: string;
}

interface Failed {
  outcome: Outcome;
  otherSide?: [from: string, to: string];
}

/** Small files come first, so that a lockfile cannot crowd out the line that matters. */
async function diffBetween(git: Git, commits: string[]): Promise<string> {
  const diff = (...options: string[]): Promise<string> => git.run(['diff-tree', '-r', '-M', ...options, ...commits]);
  const [files, patch] = await Promise.all([diff('--stat=120', `--stat-count=${MAX_LISTED_FILES}`), diff('-p')]);
  const patches = patch.split(/\n(?=diff --git )/).filter((each) => !OF_ENV_FILE.test(each));
  const whole = [files, '', ...patches.toSorted((one, other) => one.length - other.length)].join('\n');
  const lines = whole.slice(0, MAX_DIFF_CHARS).split('\n');
  const shown = lines.map((line) => printable(line.replaceAll('\t', '  ').replace(/\r$/, ''))).join('\n');
  return whole.length > MAX_DIFF_CHARS ? `${shown.slice(0, MAX_DIFF_CHARS)}\n… (the rest is left out)` : shown;
}

export async function evidenceOf(git: Git, { outcome, otherSide }: Failed): Promise<Evidence> {
  const output = outcome.ran.output.join('\n').slice(-MAX_OUTPUT_CHARS);
  return { output, diff: otherSide ? await diffBetween(git, otherSide) : '' };
}

export function promptToFix(failure: CheckFailure, { output, diff }: Evidence, checkCommand?: string): string {
  const { message, names, blamed, target, setupStep } = failure;
  const others = listed(names.filter((name) => name !== blamed?.name));
  return [
    `Your work fails the project's check. You are the session ${blamed?.name}. ${printable(message)}`,
    setupStep
      ? `What failed is a step of setup: ${printable(setupStep)}`
      : checkCommand && `The check is: ${printable(checkCommand).slice(0, 1000)}`,
    `This is the end of the output:\n\n${output}`,
    diff
      ? `The work of ${others} is not in your worktree. This is what it changes in ${printable(target)}:\n\n${diff}`
      : `If it passes in your worktree, it fails together with newer work: "spinney sync ${blamed?.name}" brings that in.`,
    diff
      ? 'Find the cause, and change your own work so that the check passes with theirs. Leave their worktrees alone.'
      : 'Find the cause and fix it.',
  ]
    .filter(Boolean)
    .join('\n\n');
}
