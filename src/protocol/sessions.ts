import { abridged, plural } from '../base/text.ts';
import type { SessionPullRequest } from './forge.ts';
import type { InProject } from './host-names.ts';
import type { Need } from './methods/inbox.ts';
import type { Usage } from './usage.ts';

/** What the server reports. Scripts read these fields through `--json`, so they may be added to but never changed. */

const TASK_CHARACTERS = 200;
/** Between an item of a pasted list and the text that all its items share. No word of it would go into a name. */
export const CONTEXT_LEAD = 'That is your task, and this is what it is about:';

export const SESSION_STATES = [
  'setup',
  'running',
  'working',
  'needs-input',
  'idle',
  'exited',
  'stopped',
  'broken',
  'queued',
] as const;
export type SessionState = (typeof SESSION_STATES)[number];

/** What is known of a running program beyond that it runs. */
export const AGENT_STATES = ['working', 'needs-input', 'idle'] as const;
export type AgentState = (typeof AGENT_STATES)[number];

export function hasEnded(state: SessionState): boolean {
  return state === 'exited' || state === 'stopped' || state === 'broken';
}

/** What can open beside a session, in a part of its tile. Each is the `agent` of such a split. */
export type SplitKind = 'shell' | 'dev' | 'editor';

/** What a session had been doing, as in "was asking". */
export function describeInterrupted(state: SessionState): string {
  const words: Partial<Record<SessionState, string>> = { 'needs-input': 'asking', setup: 'setting up' };
  return `was ${words[state] ?? state}`;
}

/** A checkout as git sees it. Counts are of the session's own work: what its target does not have. */
export interface CheckoutStatus {
  /** Null when HEAD is detached. */
  branch: string | null;
  /** Null where that cannot be known: in a folder that git does not manage. */
  dirty: boolean | null;
  locked: boolean;
  ahead: number;
  behind: number;
  added: number;
  removed: number;
  /** Why git cannot be trusted there, when it cannot. */
  problem: string | null;
}

/** What a session's work would conflict with if it were merged now. */
export interface Conflicts {
  /** The names of other sessions. */
  conflictsWith: string[];
  conflictsWithTarget: boolean;
}

export const READY_STATES = ['waiting', 'held', 'merging', 'gave-up'] as const;

/** How a merge stands that waits for its session's agent to finish. */
export interface WhenReady {
  /** `held` if the agent rests without having finished. */
  state: (typeof READY_STATES)[number];
  /** Why it is held, or was given up. */
  reason: string | null;
  /** How often the merge has failed. */
  failures: number;
}

/** What the last check of a session's work found. */
export interface SessionCheck {
  /** `stale` if its files or its target have changed since. `unchecked` if the check could not tell. */
  state: 'running' | 'passed' | 'failed' | 'stale' | 'unchecked';
  /** Why it failed, or is unchecked. */
  reason: string | null;
}

/** How a task stands that waits in the backlog. */
export interface Queued {
  /** The first is 1. */
  position: number;
  /** The name of the session from whose work it starts. */
  after: string | null;
  /** The id of the swarm that it belongs to. */
  swarm: string | null;
  /** What it waits for, or why it cannot start. */
  reason: string;
  /** It will not start until someone acts. */
  isStuck: boolean;
  /** The environment that it was queued with has gone, as at a reboot. */
  isPaused: boolean;
  /** How often it has been edited. */
  edits: number;
}

export interface SessionInfo extends CheckoutStatus, Conflicts, InProject {
  /** Never reused, unlike a name. Every method takes either. */
  id: string;
  name: string;
  host: string | null;
  agent: string;
  /** The model that it was asked to use, or has been switched to since. Null leaves that to the agent. */
  model: string | null;
  /** It was asked to plan, and has not been seen to leave its plan mode. */
  plan: boolean;
  state: SessionState;
  /** When it came to be in that state, if that is known. */
  stateSince: string | null;
  pid: number | null;
  exitCode: number | null;
  isolated: boolean;
  /** Spinney did not make its branch, and never deletes it. */
  keepsBranch?: boolean;
  /** Nor its folder, which goes only by the user's merge or discard. */
  adopted?: boolean;
  /** Empty while it is queued. */
  path: string;
  target: string | null;
  port: number | null;
  /** The name of the session that started it. */
  parent: string | null;
  /** The name of the session whose tile it splits. */
  beside: string | null;
  /** The TCP ports on which its processes and those of its splits listen, lowest first. */
  listening: number[];
  /** The guard checks its agent's tools. */
  guarded: boolean;
  /** Why it does not, for an isolated agent that it should. */
  unguarded: string | null;
  /** What it asks, or why its turn failed, where the agent says. */
  detail: string | null;
  /** What its agent is working on just now, on one line. */
  doing: string | null;
  /** Why it is in the inbox. */
  need: Need | null;
  /** Set if it is to be merged when it is ready, or that has been given up. */
  whenReady: WhenReady | null;
  /** Set until it starts, for a task in the backlog. */
  queued: Queued | null;
  /** Null until it has been checked. */
  check: SessionCheck | null;
  /** As the forge last described it. Null if it has none. */
  pullRequest: SessionPullRequest | null;
  /** Null until its agent has reported any. */
  usage: Usage | null;
  /** It has finished or asked something, and no one has looked since. */
  unseen: boolean;
  /** Since when it has been unseen or in need of input. */
  waitingSince: string | null;
  /** The agent's own id for the conversation that `resume` continues. */
  conversation: string | null;
  /** The start of its first prompt, on one line. */
  task: string | null;
  /** What it was doing when a crash or a shutdown ended it. Null if it is running, or ended in any other way. */
  interrupted: SessionState | null;
  /** Its host cannot be reached, so all else here is as it was last known. */
  offline?: boolean;
}

/** Everything in a worktree that would be missed if it went. */
export interface Work {
  /** Commits that the target lacks, newest first, as "abc1234 subject". */
  commits: string[];
  /** Its commits' changes are in the target by a squash. If certainly so, `commits` is empty. */
  squashed?: 'certainly' | 'probably';
  edited: string[];
  untracked: string[];
  /** Ignored files and folders, other than known caches. */
  ignored: string[];
  /** The rest, in words: a rebase under way, commits in a submodule. */
  other: string[];
  /** Other branches on which it has made commits. They outlast the worktree. */
  branches?: string[];
}

export interface Inspection {
  name: string;
  /** Null for a session in the main checkout. */
  work: Work | null;
  /** None but its own splits share its worktree, so discarding it removes that too. */
  isLast: boolean;
  /** The editors that discarding it would end, which may hold unsaved text. Each is as in "vim in login-shell". */
  editors: string[];
  /** Its branch, if that would stay. */
  keptBranch?: string;
}

export interface DiscardResult {
  name: string;
  /** The history entry that brings it back; null when none can. */
  undo: string | null;
  /** What was left in place, and why. */
  note: string | null;
}

export interface WaitResult {
  name: string;
  state: SessionState;
  exitCode: number | null;
}

/** A client's own arrangement. The server only keeps it for the next attach. */
export type SavedLayout = Record<string, unknown>;

export interface SweepItem {
  name: string;
  kind: 'worktree' | 'trash' | 'spare';
  /** In a dry run, whether it would be. */
  removed: boolean;
  bytes: number;
  reason: string;
}

export interface Progress extends WaitResult {
  /** What it asks, or why its turn failed. */
  detail: string | null;
  /** It has been cleaned up, and only its last output is left. */
  removed: boolean;
  /** It is queued, and will not start until someone acts. */
  isStuck?: boolean;
}

/** A prompt on one line, as in a session's `task`. */
export function taskOf(prompt: string): string {
  return prompt.toWellFormed().replace(/\s+/g, ' ').trim();
}

/** The start of a first prompt, as a session's `task`. */
export function summariseTask(prompt?: string | null): string | null {
  const start = prompt?.trimStart().slice(0, TASK_CHARACTERS + CONTEXT_LEAD.length) ?? '';
  const [own = ''] = start.split(`\n${CONTEXT_LEAD}`);
  return taskOf(own.slice(0, TASK_CHARACTERS)) || null;
}

/** Nothing more will happen there until someone acts. */
export function hasFinished(state: SessionState): boolean {
  return state !== 'queued' && state !== 'setup' && state !== 'running' && state !== 'working';
}

type WorkGroup = { heading: string; items: string[] };

function groupWork(work: Work): WorkGroup[] {
  const counted = (noun: string, items: string[]): WorkGroup[] =>
    items.length > 0 ? [{ heading: plural(items.length, noun), items }] : [];
  return [
    ...counted(work.squashed ? 'probably merged commit' : 'unmerged commit', work.commits),
    ...counted('edited file', work.edited),
    ...counted('untracked file', work.untracked),
    ...counted('ignored file', work.ignored),
    ...work.other.map((heading) => ({ heading, items: [] })),
    ...(work.branches ?? []).map((branch) => ({ heading: `commits on the branch ${branch}`, items: [] })),
  ];
}

export function hasWork(work: Work): boolean {
  return groupWork(work).length > 0;
}

/** As in "2 unmerged commits, 1 edited file". */
export function summariseWork(work: Work): string {
  const headings = groupWork(work).map(({ heading }) => heading);
  return headings.join(', ') || 'no changes';
}

/** Every heading, and as many items under each as fit in about `maxLines`. */
export function listWork(work: Work, maxLines: number): string[] {
  const groups = groupWork(work);
  const room = Math.floor(maxLines / groups.length) - 1;
  const fitting = (items: string[]): string[] => (room >= Math.min(2, items.length) ? abridged(items, room) : []);
  return groups.flatMap(({ heading, items }) => [heading, ...fitting(items).map((item) => `  ${item}`)]);
}

export function describeEditors(editors: string[]): string {
  return `Text that you have not saved in ${abridged(editors, 3).join(', ')} would be lost.`;
}

export function describeOtherBranches(branches: string[]): string {
  return `The commits that it made on ${abridged(branches, 4).join(', ')} stay there, unmerged.`;
}
