import { once, uniq } from 'es-toolkit';
import { branchRef } from '../../git/refs.ts';
import { pathsOf } from '../../git/trees.ts';
import type { MergeOptions } from '../../protocol/methods/landing.ts';
import { openingPrompts } from '../../worktree/checkpoints/read/opening-prompts.ts';
import { describeMergeOf, type Messages, subjectOf } from '../../worktree/merge/messages.ts';
import { readStyle, type Style, scopeIn } from '../../worktree/messages/style.ts';
import { type ChangedFile, describeFiles, filesIn, subjectFor } from '../../worktree/messages/subject.ts';
import { askedIn } from '../../worktree/messages/task.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { issueTitleIn } from '../create/issue-prompt.ts';
import type { Caller } from '../rpc/caller.ts';
import type { Session } from '../sessions/session.ts';

interface MessageOptions extends Pick<MergeOptions, 'message' | 'messages' | 'strategy'> {
  /** A commit-msg hook will see each message. */
  isJudged?: boolean;
  /** Hears the subject of each commit that is meant to last, before it is made. */
  onSubject?(subject: string): void;
}

export type MessagesOf = (session: Session, options?: MessageOptions) => Messages;

export function styleAround({ git }: Repository, { target, base }: Worktree): Promise<Style> {
  return readStyle(git, target === null ? [base] : [branchRef(target), base]);
}

/** Of an issue only the title counts, since the rest describes the trouble and not the work. */
function askedFirst({ issue }: Worktree, prompt: string): string | undefined {
  const title = issue && issueTitleIn(prompt);
  return issue && title ? (askedIn(title) ?? `resolve issue ${issue.number}`) : askedIn(prompt);
}

/** What the work that has yet to land was asked to do. */
export async function taskOf(
  repository: Repository,
  worktree: Worktree,
  firstPrompt: string | null,
): Promise<string | undefined> {
  const landedAt = repository.store.landings.findLast((each) => each.worktree.id === worktree.id)?.time;
  const first = landedAt || !firstPrompt ? undefined : askedFirst(worktree, firstPrompt);
  return first ?? (await openingPrompts(repository, worktree, landedAt)).map(askedIn).find(Boolean);
}

/** For one operation, or one batch of merges. No prompt goes into a body, since it may hold anything. */
export function messageWriter({ repository }: Pick<Caller, 'repository'>): MessagesOf {
  let style: Promise<Style> | undefined;
  return (session, { message, messages, strategy = 'rebase', isJudged, onSubject } = {}) => {
    const { id, prompt } = session.record;
    const worktree = session.requireWorktree('commit');
    const chosen = messages?.[id];
    const task = once(() => taskOf(repository, worktree, prompt));
    const inStyle = async (asked: string, paths: string[], scope?: string): Promise<string> => {
      style ??= styleAround(repository, worktree);
      return subjectFor(asked, paths, await style, scope);
    };
    const ofFiles = async (files: ChangedFile[]): Promise<string> =>
      inStyle((await task()) ?? describeFiles(files), pathsOf(files));
    const asOne = async (written: string[]): Promise<string> => {
      const [first = describeMergeOf(worktree.branch, worktree.target ?? 'HEAD')] = written;
      if (written.length < 2) return first;
      const asked = await task();
      const scope = written.map((each) => scopeIn(subjectOf(each))).find(Boolean);
      const heading = asked ? await inStyle(asked, [], scope) : subjectOf(first);
      return [heading, ...written.filter((each) => each !== heading).map((each) => `* ${each}`)].join('\n\n');
    };
    const told = (text: string): string => {
      onSubject?.(subjectOf(text));
      return text;
    };
    // A hook that refuses our message must leave the user a way to land.
    const forWork = chosen || ((strategy === 'rebase' || isJudged) && message);
    return {
      async forUncommitted({ included }) {
        const text = forWork || (await ofFiles(filesIn(included)));
        return strategy === 'squash' ? text : told(text);
      },
      async forSquash(commits) {
        const written = commits.filter(({ parents }) => parents.length < 2).map((each) => each.message);
        return told(chosen || message || (await asOne(uniq(written))));
      },
      asksForMerge: ({ head, tip }) => !!(message || (tip === head && chosen)),
      forMerge({ head, tip }) {
        const text = message || ((tip === head || isJudged) && chosen);
        return text ? told(text) : undefined;
      },
    };
  };
}
