import { union } from 'es-toolkit';
import * as z from 'zod';

/** Ids become parts of paths and ref names. */
const id = z.string().regex(/^[0-9a-f]+$/);
const span = z.object({ fromMs: z.number(), toMs: z.number() });

/** The last time that a child's work was merged into its parent's files. All but `into` are commits. */
export const collection = z.looseObject({
  /** `worktree` is null for the main checkout. */
  into: z.looseObject({ name: z.string(), worktree: id.nullable() }),
  /** The child's work, and that of the time before. */
  tip: id,
  earlier: id.optional(),
  /** The parent's files. */
  before: id,
  after: id,
});
export type Collection = z.infer<typeof collection>;

/** A checkout's uncommitted work: its HEAD, and the trees of its index and of its files. */
export const uncommitted = z.object({ head: id, index: id, files: id });
export type Uncommitted = z.infer<typeof uncommitted>;

/** Loose, so that fields added by a later release survive a visit from this one. */
export const worktreeRecord = z.looseObject({
  id,
  name: z.string(),
  path: z.string(),
  branch: z.string(),
  /** Null when it started from a detached HEAD and no branch was the obvious one. */
  target: z.string().nullable(),
  /** The commit that it started from. */
  base: z.string(),
  /** Their history is not its work: what it shared with its target at the start, or with a session that it was stacked on. */
  bases: z.array(id).optional(),
  /** The target's commits that each sync brought, and its HEAD just before. */
  takes: z.array(z.object({ commit: id, had: id })).default([]),
  /** The target's local tip at its start or its last sync. */
  localWas: id.optional(),
  /** The remote whose branch it started from. */
  targetRemote: z.string().optional(),
  /** The commits as which its work has landed, by a squash or a rebase. */
  landedAs: z.array(id).default([]),
  /** Its last push: its HEAD then, and what the remote got, which may be a copy. */
  pushed: z.object({ head: id, commit: id }).optional(),
  /** From when until when git wrote its files, and those that it got from the `spare`. */
  checkedOut: span.extend({ spare: span.optional() }).optional(),
  /** A post-checkout hook has run in it, and may have made files. */
  ranHook: z.boolean().optional(),
  /** Its folder under `<common dir>/worktrees`, which git names as it likes. Null until git has made it. */
  adminId: z.string().nullable(),
  /** Made by the user's create hook, so their remove hook removes it. */
  hooked: z.boolean().default(false),
  /** Its branch was there before it, and so is never deleted or renamed. */
  keepsBranch: z.boolean().optional(),
  /** Its folder was there before it, and so goes only by the user's merge or discard. */
  adopted: z.boolean().optional(),
  /** Where its branch is pushed, if that was settled by what it started from. `remote` is a name or a URL. */
  pushesTo: z.object({ remote: z.string(), branch: z.string() }).optional(),
  /** The last commit of that branch that it has had. */
  shared: id.optional(),
  /** It started from a pull request whose branch is in a stranger's fork, or it `inherited` such work. */
  fromFork: z.enum(['writable', 'read-only', 'deleted', 'inherited']).optional(),
  /** The uncommitted work that it started with a copy of. */
  copiedWork: uncommitted.optional(),
  /** The issue that its pull request closes. */
  issue: z.object({ number: z.int(), url: z.string() }).optional(),
  pullRequest: z.object({ number: z.int(), url: z.string() }).optional(),
  /** Its commits up to `last` were merged on the forge under other ids, as `after`. */
  mergedThere: z.array(z.object({ last: id, after: id })).optional(),
  /** The commit as which its pull request was merged, until that has been fetched. */
  unfetchedMerge: z.string().optional(),
  /** Made with `--no-setup`. */
  noSetup: z.boolean().default(false),
  /** What its next session must do before its program starts. `installs` is all but `setupCommand`. */
  pendingSetup: z.enum(['all', 'installs']).nullable().default(null),
  /** Paths in it that we linked to the main checkout's. */
  links: z.array(z.string()).default([]),
  /** Its copies of the main checkout's local files: the marks of each, and a stamp of the `original` while it is followed. */
  copies: z
    .record(z.string(), z.looseObject({ print: z.string(), blob: id.optional(), original: z.string().nullable() }))
    .default({}),
  /** A fingerprint of each copy that `unlink` put in a link's place. */
  unlinked: z.record(z.string(), z.string()).default({}),
  /** A fingerprint of each ignored file or folder that setup made. */
  made: z.record(z.string(), z.string()).default({}),
  /** No work: what setup put there and git ignored, there or in the main checkout, and the user's personal files. */
  brought: z.array(z.string()).default([]),
  /** When setup had filled each folder among those, in milliseconds. */
  filledAt: z.record(z.string(), z.number()).default({}),
  port: z.object({ first: z.int(), claim: z.string() }).nullable().default(null),
  /** Its Docker Compose project. Without one, Compose chooses as it does anywhere. */
  composeProject: z.string().optional(),
  /** Only a child has these: the commits of its parent's work that it started from, or was synced with. */
  inherited: z.array(id).optional(),
  collected: collection.optional(),
});
export type Worktree = z.infer<typeof worktreeRecord>;

/** A hook made it, and not as a linked worktree, so git can tell us nothing about it. */
export function isNonGit({ hooked, adminId }: Worktree): boolean {
  return hooked && adminId === null;
}

export function isPlacedByUs({ hooked, adopted }: Worktree): boolean {
  return !hooked && !adopted;
}

/** `by` is the session whose agent asked for it, if the user did not. */
const entry = { id, time: z.string(), worktree: worktreeRecord, by: id.optional() };

const creation = z.looseObject({ ...entry, kind: z.literal('create') });

export const removal = z.looseObject({
  ...entry,
  kind: z.literal('remove'),
  cause: z.enum(['discard', 'merge', 'exit', 'sweep', 'rollback']),
  summary: z.string(),
  /** Where the branch stood; null when it was gone already or is left in place. */
  branchTip: z.string().nullable(),
  /** False for a checkout with no changes, which an undo makes anew. */
  keepsFiles: z.boolean(),
  /** What setup seemed to make. The user may have written it just then, so it is kept even if the checkout is not. */
  spared: z.array(z.string()).default([]),
  hadCaches: z.boolean().default(false),
  /** Its submodules hold nothing that setup could not check out again. */
  hasSpareSubmodules: z.boolean().optional(),
  /** The ignored entries that a tool makes again, until they have been deleted. */
  caches: z.array(z.string()).optional(),
  /** The space that it takes. Unknown until all that can be made again has been deleted. */
  bytes: z.number().optional(),
  /** It stays for `trashDays` whatever its size, as an adopted folder does and as format 1 promised. */
  isUnbounded: z.boolean().optional(),
  /** While it comes back under another name. */
  formerBranch: z.string().optional(),
  /** The worktrees that took over its target. */
  children: z.array(id).optional(),
  /** All but `trashed` are settled by the next server if this one dies. */
  phase: z.enum(['moving', 'trashed', 'restoring', 'purging']),
});
export type Removal = z.infer<typeof removal>;

const landing = z.looseObject({
  ...entry,
  kind: z.literal('merge'),
  target: z.string(),
  before: z.string(),
  after: z.string(),
  /** What landed, in words. */
  summary: z.string().optional(),
  /** The last commit of the target's remote branch that came along. */
  upstream: z.string().optional(),
  /** The session's commits that landed under other ids, by a squash or a rebase. */
  copied: z.object({ first: z.string(), last: z.string() }).optional(),
  /**
   * The commit that was made of the worktree's uncommitted files, on its `head`, until the worktree has it too.
   * Despite its stored name, this has nothing to do with `adopt`.
   */
  unadopted: z.object({ head: z.string(), tip: z.string() }).optional(),
  /** The other worktrees that had some of its commits before the target did, such as forks. */
  sharers: z.array(id).optional(),
  /** The uncommitted work in the target's checkout that made way for it, and comes back with an undo. */
  replaced: uncommitted.optional(),
  /** The merge queue's item that led to it. */
  queueItem: z.string().optional(),
  /** The worktrees that were stacked on this one. */
  dependants: z.array(id).optional(),
  /** The id that the user knows it by: that of its worktree's removal, which has since been undone. */
  knownAs: id.optional(),
  /** Set while the target is being moved, for this merge or to undo it. `revert` is the commit that takes it out. */
  underWay: z.object({ step: z.enum(['merge', 'take-back', 'revert']), revert: id.optional() }).optional(),
});
export type Landing = z.infer<typeof landing>;

export const operation = z.discriminatedUnion('kind', [creation, removal, landing]);
export type JournalEntry = z.infer<typeof operation>;

/** One file, so that a worktree and the journal's word on it change in one atomic step. */
export const worktreesFormat = {
  version: 2,
  schema: z.looseObject({
    /** Where the main checkout was, so that the paths below can follow when it is moved or copied. */
    root: z.string().optional(),
    worktrees: z.array(worktreeRecord).default([]),
    /** Its older entries are in the archive. */
    journal: z.array(operation).default([]),
    /** Pages of the archive whose entries are in the journal, and which therefore do not count. */
    voidPages: z.array(z.string()).default([]),
    /** The user's last discard or collection that no entry can take back, so that `undo` does not pass over it. */
    irreversible: z.object({ time: z.string(), deed: z.string() }).optional(),
    /** False until all that format 1 stored has been taken over, and what a lost file held has been looked for. */
    isComplete: z.boolean().default(false),
  }),
};
export type StoredWorktrees = z.infer<typeof worktreesFormat.schema>;

/** The fields that record these entries as brought by setup. */
export function withBrought(
  { brought, filledAt }: Worktree,
  entries: string[],
  atMs = Date.now(),
): Pick<Worktree, 'brought' | 'filledAt'> {
  const folders = entries.filter((entry) => entry.endsWith('/')).map((folder) => [folder, atMs]);
  return { brought: union(brought, entries), filledAt: { ...Object.fromEntries(folders), ...filledAt } };
}
