import { nonEmptyLines } from '../../base/text.ts';
import type { Commit } from '../../git/commits.ts';
import type { Snapshot } from '../../git/snapshot/snapshot.ts';
import type { Target } from '../../git/target.ts';

// The messages of the commits that we make for the user.

const MAX_SUBJECT_CHARS = 72;

/** The messages for one session's work. None costs anything until it is asked for. */
export interface Messages {
  forUncommitted(work: Pick<Snapshot, 'included'>): Promise<string>;
  /** For several commits that become one. */
  forSquash(commits: Pick<Commit, 'message' | 'parents'>[]): Promise<string>;
  /** What the user has chosen for a merge commit, which is then made even where a fast-forward would do. */
  chosenForMerge(work: { head: string; tip: string }): string | undefined;
}

export function subjectOf(message: string): string {
  return nonEmptyLines(message)[0] ?? '';
}

/** The session's first prompt, under `fallback` if its first line will not do as a subject. */
function fromPrompt(fallback: string, prompt = ''): string {
  const subject = subjectOf(prompt);
  return subject !== '' && subject.length <= MAX_SUBJECT_CHARS ? prompt.trim() : `${fallback}\n\n${prompt}`.trim();
}

export function describeMergeOf(branch: string, target: string): string {
  return `Merge branch '${branch}' into ${target}`;
}

export function describeMergeOfRemote({ name, remote }: Target): string {
  return `Merge remote-tracking branch '${remote?.name}' into ${name}`;
}

export function describeUncommitted(name: string, prompt?: string): string {
  return fromPrompt(`Add the uncommitted work of ${name}`, prompt);
}

/** For several commits that become one. */
export function describeAsOne(name: string, commits: Pick<Commit, 'message' | 'parents'>[], prompt?: string): string {
  const messages = commits.filter(({ parents }) => parents.length < 2).map(({ message }) => message);
  const written = messages.filter((message) => message !== describeUncommitted(name, prompt));
  if (messages.length === 1) return messages[0] ?? '';
  const heading = fromPrompt(`Add the work of ${name}`, prompt);
  return [heading, ...written.map((message) => `* ${message}`)].join('\n\n');
}
