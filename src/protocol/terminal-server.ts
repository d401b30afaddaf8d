// What the terminal server is asked, by a project server and by clients of any build. For what the clients that show
// panes ask of it, see view.ts.

import type { Environment } from '../base/environment.ts';
import { SpinneyError } from '../base/errors.ts';
import type { Project } from '../base/project.ts';
import { nonEmptyLines } from '../base/text.ts';
import type { Install } from './connection/installs.ts';
import type { Size, Spec } from './methods/declare.ts';
import type { Stream, TaskReport } from './methods/tasks.ts';

/** How long a restart waits for operations that cannot be passed on. Clients wait 30 seconds for a server. */
export const DRAIN_MS = 25_000;

export function serverBusy(root: string): SpinneyError {
  return new SpinneyError(
    'server-busy',
    `The server of ${root} is still finishing an operation, such as a merge, so nothing was restarted.`,
    'Try again when that has ended.',
  );
}

/** With this argument, a project server of any build only loads its code, and prints the argument back. */
export const TRY_OUT = '--try-out';

export function restartFailed(lastWords: string): SpinneyError {
  const lines = nonEmptyLines(lastWords);
  return new SpinneyError(
    'restart-failed',
    'The installed build of Spinney could not start. The running servers carry on, and so do all sessions.',
    'Install Spinney again, then run: spinney server restart',
    [lines.find((line) => /^\w*Error\b/.test(line)) ?? lines.at(-1) ?? []].flat(),
  );
}

export interface Program {
  command: string[];
  cwd: string;
  env: Environment;
}

/** The last program that was started in a pane. */
export interface Run {
  /** The project server's own name for it. */
  tag: string;
  pid: number;
  birth: string | null;
  /** Set once it is over, and its last output has been read. */
  exitCode?: number;
}

export interface PaneStatus {
  id: string;
  run?: Run;
  /** A step of setup seems to be waiting for an answer. */
  isAsking: boolean;
  /** The key that answered `ask`. */
  answer?: string;
}

/** A sign of what a pane's program is doing. It is kept, and sent again, until its project server has `heard` it. */
export type Signal = {
  number: number;
  /** When it came, in milliseconds. An earlier build's has none. */
  time?: number;
} & (
  | { kind: 'status'; report: string; foreground?: number }
  | { kind: 'post'; message: unknown }
  // `user` is set for the user's own keys: an end to what was typed, more text, or another key.
  | { kind: 'input'; user?: 'end' | 'text' | 'key'; isEnter?: boolean }
);

/** A moment in a pane's life, by counts that only grow. */
export interface Moment {
  /** Of its pieces of output. */
  revision: number;
  /** Of the keys, pastes and clicks that it was given. */
  inputs: number;
  signals: number;
}

export interface ScreenText extends Moment {
  text: string;
  title: string;
  isMidUpdate: boolean;
  size: Size;
  /** Its program has printed nothing since a key that it should react to, so this screen may be a past one. */
  isBehind: boolean;
}

export type TaskOutputs = Pick<TaskReport, 'output' | 'stdout' | 'truncated'>;

type OfPane<Params = unknown, Result = null> = Spec<Params & { id: string }, Result>;
type OfTask<Params = unknown, Result = null> = Spec<Params & { task: string }, Result>;

export interface Launch {
  program: Program;
  tag: string;
  /** Its output is watched for a question, and keys that were typed ahead are kept for the program after it. */
  isSetupStep?: boolean;
  /** The folder of the named pipes that a task's program opens. */
  pipes?: string;
  /** By topic, the answers to `post` for when the project server gives none in time. */
  standbyAnswers?: Record<string, string>;
}

/** Any build may call these, so their parameters and results must never change. */
export interface LastingMethods {
  hello: Spec<{ build: string }, { pid: number; install: Install }>;
  /** Moves all panes to a server of that install, and has every project server replaced by one of it. */
  handOver: Spec<{ install: Install }>;
  /** Hangs up on a project's programs. It is for when no project server can be started to end them. */
  hangUp: Spec<{ key: string }>;
  /** Leaves a message for a pane's project server, and waits a moment for its answer. */
  post: OfPane<{ key: string; topic: string; message: unknown }, { answer: string | null }>;
}

/** For a client that shows panes, which then calls the methods in view.ts. */
export interface JoinMethod {
  join: Spec<{ key: string }>;
}

/** For a project server. */
export interface OwnerMethods {
  /** The first call. If the connection ends without `leave`, a new project server is started with `env` and `umask`. */
  reclaim: Spec<
    { key: string; project: Project; env: Environment; umask: number },
    { panes: (PaneStatus & { signals: Signal[] })[] }
  >;
  /** Lets go of the project. Call it when no program of it is left. */
  leave: Spec<unknown>;
  /** Keeps a value in memory for the next project server. */
  note: Spec<{ name: string; value: unknown }>;
  /** Drops the notes and the tasks whose names start so. */
  forget: Spec<{ prefix: string }>;
  /** No screen is saved while the state folder's path may lead to another project's. */
  place: Spec<{ isInPlace: boolean }>;

  /** Clears a pane. Without a `launch`, keys are kept until there is one. */
  start: OfPane<{ scrollback: number; size?: Size; notice?: string; launch?: Launch; task?: string }>;
  launch: OfPane<Launch>;
  /** Shows a line of setup, which starts a row. */
  print: OfPane<{ line: string; isForTask: boolean }>;
  /** Shows text whose lines end in LF alone. */
  remark: OfPane<{ text: string }>;
  /** Takes keys until one of these letters comes. */
  ask: OfPane<{ letters: string }>;
  type: OfPane<{ text: string; isPaste: boolean }>;
  /** Types only if each of the counts that are given still stands, and says whether it did. */
  typeIfStill: OfPane<{ text: string; isPaste: boolean; moment: Partial<Moment> }, boolean>;
  /** Gives a small pane room for any dialog, unless a client shows it. Says whether it has grown. */
  enlarge: OfPane<unknown, boolean>;
  read: OfPane<{ history: boolean }, ScreenText>;
  measure: OfPane<unknown, Size>;
  /** Asks for one `output` event, once the pane is past that revision, and one `title` event. */
  watch: OfPane<{ revision: number }>;
  /** Asks for one `anyOutput` event, once one of the project's panes has printed something. */
  watchAll: Spec<unknown>;
  heard: OfPane<{ number: number }>;
  /** Says whether the sender was still waiting. */
  answerPost: OfPane<{ number: number; answer: string | null }, boolean>;
  /** Nothing more will run there for now. Saves its screen, and with `isClosed` frees it. */
  end: OfPane<{ isClosed: boolean }>;

  /** Has a task's output sent, from the first byte that has not been taken. */
  followTask: OfTask<{ hasInput: boolean }>;
  /** Its output has been passed on up to there, or is `lost` since no one reads that stream any more. */
  takeOutput: OfTask<{ upTo: number; lost?: Stream }>;
  /** Without `base64`, ends its input. Answers when there is room for more. */
  feedTask: OfTask<{ base64?: string; offset?: number }, { isOpen: boolean; fedBytes: number }>;
  /** For a task whose program is over. Answers once its last output has been sent. */
  finishTask: OfTask<unknown, TaskOutputs | null>;
  /** Answers `retire`. */
  retiring: Spec<{ state: 'draining' | 'ready' }>;
}

export interface OwnerEvents {
  /** These come before the answer to `reclaim`. */
  note: { name: string; value: unknown };
  status: PaneStatus;
  signal: Signal & { id: string };
  output: { id: string };
  title: { id: string };
  anyOutput: null;
  /** `offset` counts the bytes of both streams. */
  taskOutput: { task: string; stream: Stream; base64: string; offset: number };
  fault: { context: string; stack: string };
  // These three must never change. A hand-over is coming, and then it has been done or given up.
  retire: null;
  replaced: null;
  stay: null;
}
