import * as z from 'zod';
import type { ErrorReport } from '../../base/errors.ts';
import type { Hosted } from '../host-names.ts';
import { flag, method, session } from './declare.ts';
import type { Resolved } from './landing.ts';

/** What a check found of one session's work. */
export interface CheckedSession extends Hosted {
  /** The session's id. */
  session: string;
  name: string;
  /** The branch on which its work was combined with the others'. */
  target: string | null;
  /**
   * The work of all that `passed` for one target passed together. One that `failed` is blamed for a failure, one that
   * was `left-out` has an `error`, and one that is `empty` has nothing that its target lacks.
   */
  state: 'unchecked' | 'passed' | 'failed' | 'left-out' | 'empty';
  /** Its files as they were read, as a git tree. */
  tree: string | null;
  /** Where the target stood. */
  targetCommit: string | null;
  error: ErrorReport | null;
  /** The conflicts that needed no one as its work was added, if there were any. */
  resolved?: Resolved[];
}

/** One session's part in a failure. */
export interface Cause {
  session: string;
  name: string;
  /** The turn that brought it. Null if no turn did, or its checkpoints cannot tell. */
  turn: number | null;
  prompt: string | null;
}

/** A set of sessions that fails, and passes without any one of them. It is empty if the target fails by itself. */
export interface CheckFailure extends Hosted {
  id: string;
  names: string[];
  target: string;
  /** In the order of `names`. */
  causes: Cause[];
  /** The cause that came last. */
  blamed: Cause | null;
  /** As in "api and login each pass, and fail together since login's turn 4." */
  message: string;
  /** The step of setup that failed, if the check did not get to run. */
  setupStep: string | null;
  exitCode: number;
  /** The end of what it printed. */
  output: string[];
  /** The agent of `blamed` has been asked to put it right. */
  asked: boolean;
}

/** One check of sessions' combined work, with the search for what makes it fail. */
export interface CheckRun extends Hosted {
  id: string;
  /** One that has `finished` has its whole answer, good or bad. One that was `stopped` has an `error`. */
  state: 'running' | 'finished' | 'stopped';
  /** What it is busy with, as in "checking api and login". */
  step: string | null;
  /** No one asked for it. */
  isBackground: boolean;
  /** When the sessions' files were read. */
  time: string;
  checkCommand: string;
  sessions: CheckedSession[];
  failures: CheckFailure[];
  /** A failure did not repeat. */
  flaky: boolean;
  /** How often the check command ran. */
  runs: number;
  error: ErrorReport | null;
}

export interface CheckView {
  run: CheckRun | null;
  /** The last lines that a running check has printed. */
  lines: string[];
  /** Changes whenever the rest may have. */
  revision: string;
}

export const CHECK_METHODS = {
  /**
   * Without `sessions`, all that have work. Answers when it is over, and sends `checkProgress` until then. With
   * `reuse`, it joins a like run that is under way, or repeats the last one's answer if nothing has changed since.
   */
  check: method({ sessions: z.array(session).optional(), reuse: flag }).returns<CheckRun>(),
  /** The current or last run, or the last with `session` in it. With `seen`, answers once that revision is out of date. */
  lastCheck: method({ session: session.optional(), seen: z.string().optional() }).returns<CheckView>(),
  /** `id` is a run's. */
  cancelCheck: method({ id: z.string() }).returns<null>(),
  /** Hands a failure to the agent that is blamed for it. */
  askToFixCheck: method({ id: z.string() }).returns<{ name: string }>(),
};

export interface CheckEvents {
  /** This client's own run has begun another step. */
  checkProgress: { step: string };
}
