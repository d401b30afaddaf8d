import type { SessionInfo } from '../sessions.ts';
import { flag, method, session, text } from './declare.ts';
import { SESSION_METHODS } from './sessions.ts';

/** A worktree of the project that no session has. */
export interface FoundWorktree {
  path: string;
  /** Null on a detached HEAD. */
  branch: string | null;
}

const { name, agent, model, plan, prompt, command, scrollback, size } = SESSION_METHODS.new.shape;

export const ADOPT_METHODS = {
  /** `path` is the worktree's folder, or any in it. A relative one is taken from the main checkout. */
  adopt: method({ path: text, name, agent, model, plan, prompt, command, scrollback, size }).returns<SessionInfo>(),
  /** Those that are worth offering. */
  adoptable: method().returns<{ worktrees: FoundWorktree[] }>(),
  /** Closes the sessions of an adopted worktree and forgets it. Its folder and its branch stay as they are. */
  release: method({ session, confirmed: flag }).returns<{ name: string; path: string; note: string | null }>(),
};
