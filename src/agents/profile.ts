import type { Environment } from '../base/environment.ts';
import type { AgentSettings, StateRule } from '../config/schema.ts';
import type { Refusal } from '../protocol/methods/tasks.ts';
import type { Metering } from './usage/metering.ts';

export interface Conversation {
  id: string;
  /** The agent's own file of it. */
  transcript: string;
  /** We made that file, in a folder where the agent does not look. */
  isCopy?: boolean;
}

/** How a launch begins. `id` is for an agent that lets us choose one. With `asTyped`, the user's arguments decide. */
export type ConversationStart =
  | { kind: 'new'; id: string }
  | { kind: 'resume'; from: Conversation }
  | { kind: 'fork'; from: Conversation; id: string }
  | { kind: 'asTyped' };

/** What a sandbox must open for git to work in a worktree, outside the worktree itself. */
export interface GitAccess {
  /** The worktree's own git folder. */
  admin: string;
  /** Enough to commit. */
  writable: string[];
  /** The shared git folder, if git locks `packed-refs` there. It does to delete any ref, as at each step of a rebase. */
  lockFolder?: string;
  /** What, inside those, would let an agent run a program outside its sandbox, or fake an approval. */
  readOnly: string[];
}

export interface Isolation {
  worktree: string;
  mainCheckout: string;
  text: string;
  /** Holds the text. */
  file: string;
  /** Unset where git does not manage the folder. */
  gitAccess?(): Promise<GitAccess>;
}

export interface AgentPlace {
  cwd: string;
  env: Environment;
}

export interface LaunchContext extends AgentPlace {
  /** What runs the agent, as in `codex` or `npx @openai/codex`. */
  launcher: string[];
  /** The user's own. */
  args: string[];
  /** All that the user's settings put on this command line, in the launcher and around the prompt too. */
  usersArgs: string[];
  promptArgs: string[];
  isHeadless: boolean;
  /** It is headless in a worktree that was made for it. */
  isOwnTask: boolean;
  withMcp: boolean;
  beginning: ConversationStart;
  /** Its `hooksFile` is in place. */
  hasHooksFile: boolean;
  /** Unset in the main checkout. */
  isolation?: Isolation;
  /** The session's own, for files that the agent is to read. */
  folder: string;
}

/** What decides which settings an agent reads. */
export interface SettingsContext extends AgentPlace {
  args: string[];
  isolation?: Pick<Isolation, 'mainCheckout'>;
}

export interface PreparedLaunch {
  /** All that follows the launcher, up to the prompt. */
  args: string[];
  env?: Environment;
  /** It has been told to use the `id` of the beginning. */
  takesId?: boolean;
  /** In place of that id, where the agent has chosen another. */
  conversationId?: string;
  /** Why the guard will not run, where that is known beforehand. */
  withoutHooks?: string;
  /** For a headless run that cannot edit, though the user has not said so: the argument that would let it. */
  toEdit?: string;
  /** Its sandbox may create files in the shared git folder. */
  opensGitFolder?: boolean;
  /** What its screen shows once it can take a prompt, where it looks idle before that. */
  ready?: RegExp;
  /** The prompt, if this time it cannot go as an argument, and has to be typed when it is ready. */
  typedPrompt?: string;
}

export interface CutContext extends AgentPlace, Pick<LaunchContext, 'launcher' | 'args' | 'folder'> {
  /** For the copy, if the agent lets us choose one. */
  id: string;
}

/** One turn of a transcript. */
export interface RecordedTurn {
  /** What the agent's hooks call it. */
  id?: string;
  /** When it began, in milliseconds. */
  time: number;
}

/** A conversation's turns on either side of a point. */
export interface Split {
  kept: RecordedTurn[];
  dropped: RecordedTurn[];
}

export interface Transcripts {
  /** The turns of a conversation, oldest first. */
  turnsOf(conversation: Conversation, context: CutContext): Promise<RecordedTurn[]>;
  /** Makes a copy with only the kept turns, at least one, for a fork to start from. */
  cut(conversation: Conversation, split: Split, context: CutContext): Promise<Conversation>;
}

export interface QuestionContext extends AgentPlace, Pick<LaunchContext, 'launcher' | 'args' | 'folder'> {
  isolation: Pick<Isolation, 'worktree' | 'mainCheckout'>;
}

export interface QuestionLaunch extends Pick<PreparedLaunch, 'args' | 'env'> {
  /** In place of the session's folder. */
  cwd?: string;
}

/** An agent's plan mode, in which it proposes changes and makes none. */
export interface Planning {
  /** Adds its option to the user's arguments, and takes out those that would overrule it. */
  withArgs?(args: string[]): string[];
  /** For an agent with no such option: the key that turns the mode on or off. */
  key?: string;
  /** Whether it is still starting, though it calls itself idle. It would drop that key, or take it late. */
  isStarting?(title: string, screen: string): boolean;
  /** Where its screen names its mode, with ^ and $ at each line. The group `on` matches in plan mode. */
  indicator?: RegExp;
  /** Its dialog about a finished plan, for an agent that calls itself idle there. The group is the question. */
  approval?: RegExp;
  /** The name of the program that always heeds the option. */
  isCertainIn?: string;
}

/** All that Spinney knows about one agent. */
export interface Profile {
  /** The first prompt travels as an argument: typed into a program that is still starting, it would be lost. */
  promptArgs?(prompt: string): string[];
  /** In their place, for a run that does one task, prints its answer and exits. */
  headlessArgs?(prompt: string): string[];
  /** Such a run does not read its standard input. */
  ignoresStdin?: boolean;
  /** The user's arguments, changed to ask for this model. */
  withModel?(args: string[], model: string): string[];
  /** The model that its screen names, for an agent whose hooks do not. */
  modelOn?(screen: string): string | undefined;
  planning?: Planning;
  /**
   * For a run that reads a question from its standard input and prints the answer. It can change nothing, runs no hook, and
   * joins no conversation of the session's. `folder` is for nothing else.
   */
  question?(context: QuestionContext): Promise<QuestionLaunch>;
  /** The tool calls that it was not allowed to make. No hook reports them all, but its transcript does. */
  refusals?(transcript: string): AsyncIterable<Refusal>;
  /** Keeps a prompt from being run as one of its own commands. */
  asText?(prompt: string): string;
  /** What the user wrote, from the prompt that its hook reports. Undefined for one of its own making. */
  asTyped?(prompt: string): string | undefined;
  prepare?(context: LaunchContext): PreparedLaunch | Promise<PreparedLaunch>;
  /** For an agent whose sandbox puts placeholders in its folder: whether that sandbox is on now. */
  isSandboxed?(context: SettingsContext): Promise<boolean>;
  /** It runs the guard before each tool, and `spinney hook` as it goes. */
  hasHooks?: boolean;
  /** It reports "idle" however a turn has ended, and a hook then tells how, even after Esc. */
  endsTurnsByHook?: boolean;
  /** For an agent that takes hooks only from a file in its folder. `withHooks` adds ours to what the file holds. */
  hooksFile?: { path: string; withHooks(settings: string, withMcp: boolean): string };
  /** The hook events whose answer is the isolation text. */
  isolationEvents?: string[];
  /** The user's arguments that choose a conversation, after which we must not. */
  ownsConversation?: RegExp;
  /** How it starts and resumes on a host, where Spinney cannot look at its files. */
  onHost?: Pick<AgentSettings, 'startArgs' | 'resumeArgs'>;
  /** Finds a conversation's transcript, when no hook has named it. */
  find?(id: string, place: AgentPlace): Promise<Conversation | undefined>;
  /** Finds the conversations begun in a folder since a time, the latest first, when no hook has given even an id. */
  discover?(since: number, place: AgentPlace): AsyncGenerator<Conversation, void>;
  /** The last conversation in a folder, for an agent that has no need of `discover`. */
  latestIn?(place: AgentPlace): Promise<Conversation | undefined>;
  /** How a rewind reads and cuts its conversations. */
  transcripts?: Transcripts;
  metering?: Metering;
  /**
   * How its title and screen give its state away, for when it does not say. The first that matches counts. Patterns are
   * regular expressions, with ^ and $ at each line, and blind to case.
   */
  rules?: StateRule[];
  /** While its screen shows work or a dialog, that counts for more than a hook, which may be about a part of the work. */
  isScreenFirst?: boolean;
  /** The part of its title that says what it is working on, if not all of that does. */
  doingIn?(title: string): string;
  /** What ends a turn, where one Esc does not. */
  interruptKey?: string;
  /** The key that empties its input box. It may end the agent if the box is empty already. */
  clearKey?: string;
  /** How its screen shows that whatever is in that box will be run as a shell command. */
  shellMode?: RegExp;
  /** It puts an interrupted prompt back in that box. */
  returnsPrompt?: boolean;
  /** It loses an Enter that comes while it is busy drawing. */
  dropsEnter?: boolean;
  /** A number answers a question but no request for permission, and letters are keys that move about in both. */
  numbersOnlyQuestions?: boolean;
  /** After a question's options comes one more, which is a field to type in. */
  hasAnswerField?: boolean;
  /** How its last words begin when an error has ended its turn, for an agent that does not report that. */
  failure?: RegExp;
  /** Another program has the same name. So it is never the default, and a command of that name is not taken for it. */
  sharesItsName?: boolean;
  /** Written from the agent's docs, and never run against it. */
  isUntested?: boolean;
}
