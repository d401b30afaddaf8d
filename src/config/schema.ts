import * as z from 'zod';
import { unlessFailing } from '../base/errors.ts';
import { AGENT_NAMES } from '../base/known-agents.ts';
import { MAX_SCROLLBACK_ROWS, MAX_SESSIONS } from '../base/limits.ts';
import { ACTION_NAMES, type ActionName, isChord, spellKey } from './keys.ts';

const word = z
  .string()
  .min(1)
  .regex(/^[^\0]*$/, 'must not contain a NUL character');

const isPattern = (text: string): boolean => unlessFailing(() => new RegExp(text)) !== undefined;
const pattern = z.string().refine(isPattern, 'must be a regular expression').optional();
const strings = z.array(z.string());

/** No setting is required, and an unknown one is reported. */
const allOptional = <Shape extends z.ZodRawShape>(shape: Shape) => z.strictObject(shape).partial();

const ruleSchema = z.strictObject({
  state: z.enum(['working', 'needs-input', 'idle']).describe('The state to show when the rule matches.'),
  title: pattern.describe("A regular expression that the pane's title must match."),
  screen: pattern.describe("A regular expression that the pane's screen must match. `^` and `$` match at each line."),
});
export type StateRule = z.infer<typeof ruleSchema>;

const agentSchema = allOptional({
  base: z.enum(AGENT_NAMES).describe('The built-in agent that this is a variant of.'),
  command: z.array(word).min(1).describe("The program and its arguments. Default: the base, or else the entry's name."),
  args: strings.describe("Extra arguments, placed after Spinney's own."),
  promptArgs: strings.describe('Arguments that pass the first prompt, written as `{prompt}`.'),
  headlessArgs: strings.describe('Used instead of `promptArgs` in a task, where the agent must finish and exit.'),
  messageArgs: strings.describe(
    'Used instead of `args` to write a commit message. The agent must read its standard input, print its answer and exit.',
  ),
  modelArgs: strings.describe('Arguments that pass the model of `--model`, written as `{model}`.'),
  planArgs: strings.describe('Arguments that start it in its plan mode, for `--plan`.'),
  isolationArgs: strings.describe(
    "Arguments that pass Spinney's instructions about the worktree, as `{text}` or in `{file}`.",
  ),
  startArgs: strings.describe('Arguments that start a new conversation. `{id}` is a UUID for it.'),
  resumeArgs: strings.describe('Arguments that resume the conversation `{id}`.'),
  forkArgs: strings.describe('Arguments that copy the conversation `{from}` to a new one, `{id}`.'),
  mcp: z.boolean().describe("Whether a built-in agent gets Spinney's MCP server. Default: `true`."),
  rules: z.array(ruleSchema).describe("How to recognise the agent's state. The first rule that matches wins."),
});
export type AgentSettings = z.infer<typeof agentSchema>;

const hooksSchema = allOptional({
  WorktreeCreate: word.describe('A shell command that creates a checkout and prints its path.'),
  WorktreeRemove: word.describe('A shell command that deletes a checkout made by `WorktreeCreate`.'),
  timeoutSeconds: z.number().positive().max(86_400).describe('How long each hook may run. Default: `300`.'),
});

type Binding = z.ZodOptional<z.ZodType<string | string[] | null>>;

function bindings(accepts: (key: string) => boolean, form: string): z.ZodObject<Record<ActionName, Binding>> {
  const key = z.string().refine((written) => accepts(spellKey(written) ?? ''), `must be ${form}`);
  const binding = z.union([key, z.array(key), z.null()], `must be ${form}, a list of them, or null`).optional();
  const shape = Object.fromEntries(ACTION_NAMES.map((name) => [name, binding]));
  return z.strictObject(shape as Record<ActionName, typeof binding>);
}

export const settingsSchema = allOptional({
  $schema: z.string(),
  agent: word.describe(
    'The agent for new sessions. Default: the first of `claude`, `codex`, `gemini` and `opencode` that is installed, or else `shell`.',
  ),
  agents: z.record(word, agentSchema).describe('Your own agents, and changes to the built-in ones, by name.'),
  target: word.describe(
    "The branch that work merges into. Default: the remote's default branch, or else the main checkout's branch.",
  ),
  worktreeDir: word.describe(
    'The folder for worktrees, absolute or relative to the main checkout. It may use `~` and `$NAME`. Default: inside the project, or beside it.',
  ),
  branchPrefix: z
    .string()
    .regex(/^(\w[\w./-]*)?$/, 'must start with a letter or digit, and hold only those and . / _ -')
    .describe("A session's branch is this prefix followed by its name."),
  envFiles: z
    .enum(['link', 'copy', 'none'])
    .describe("How a new worktree gets the main checkout's ignored `.env*` files."),
  install: z.boolean().describe("Whether to install a new worktree's dependencies."),
  spare: z
    .union([z.literal('auto'), z.boolean()], 'must be "auto", true or false')
    .describe(
      'Whether to keep a checkout and installs ready for the next session. `"auto"` does once they have been slow.',
    ),
  setupCommand: word.describe('A shell command that runs in each new worktree, after dependencies are installed.'),
  checkCommand: word.describe('A shell command that must pass on the merged result, or nothing is merged.'),
  checkAhead: z
    .boolean()
    .describe("Whether to run `checkCommand` by itself after each agent's turn. Default: `false`."),
  devCommand: word.describe("A shell command that runs a session's dev server, on the port in `$PORT`."),
  mergeStrategy: z
    .enum(['merge', 'squash', 'rebase'])
    .describe('How to merge, unless you choose another strategy for one merge.'),
  resolveConflicts: z
    .boolean()
    .describe('Resolve the conflicts in changelogs, `package.json` and lockfiles that need no one.'),
  followPullRequests: z.boolean().describe('Ask GitHub or GitLab each minute how the pull requests of sessions stand.'),
  hooks: hooksSchema.describe('Commands that create and delete checkouts, for version control other than git.'),
  scrollback: z.int().min(0).max(MAX_SCROLLBACK_ROWS).describe('Lines of history kept for each pane.'),
  maxSessions: z.int().min(1).max(MAX_SESSIONS).describe('How many sessions may run at once.'),
  maxWorking: z
    .int()
    .min(1)
    .max(MAX_SESSIONS)
    .describe('A queued task starts when fewer sessions than this are at work.'),
  maxDepth: z.int().min(0).max(10).describe('How many levels of child sessions agents may start.'),
  trashDays: z.number().positive().describe('How many days a removed worktree stays in the trash.'),
  trashMegabytes: z.number().positive().describe('How large the trash may grow before entries are deleted early.'),
  checkpointMegabytes: z
    .number()
    .positive()
    .describe("How large a project's checkpoints may grow before the oldest are deleted."),
  prefix: z
    .string()
    .regex(
      /^(ctrl\+|c-)([a-gkln-z\\\]]|space)$/i,
      'must look like "Ctrl+a" (h, i, j and m are other keys to a terminal)',
    )
    .describe('The prefix key, such as `Ctrl+a`. Default: both `Ctrl+b` and `Ctrl+q`.'),
  keys: bindings((key) => key !== '', 'a key such as "g", "Space" or "Ctrl+Left"').describe(
    'Keys to press after the prefix, by action name. They replace the default keys of that action.',
  ),
  directKeys: bindings(isChord, 'a key with Ctrl or Alt, or a function key, such as "Alt+h" or "F2"').describe(
    'Keys that work without the prefix, by action name.',
  ),
  mouse: z.boolean().describe('Whether Spinney handles the mouse. Default: `true`.'),
  editor: word.describe(
    'A shell command that opens a worktree or a file, such as `code`. Default: `$VISUAL`, `$EDITOR`, or the editor whose terminal you are in.',
  ),
  agentsMay: z
    .array(z.enum(['merge', 'push', 'trust', 'steer']))
    .describe('What agents may do beyond controlling their own child sessions. Default: nothing.'),
  notify: z
    .union(
      [z.enum(['bell', 'osc9', 'osc777', 'none']), z.strictObject({ command: word })],
      'must be "bell", "osc9", "osc777", "none" or { "command": "…" }',
    )
    .describe('How Spinney tells you that a session needs you or has finished. Default: `"bell"`.'),
});
export type SettingsFile = z.infer<typeof settingsSchema>;

export function knownKeysUnder([key, , part]: PropertyKey[] = []): string[] {
  if (key === undefined) return Object.keys(settingsSchema.shape);
  if (key === 'notify') return ['command'];
  if (key === 'keys' || key === 'directKeys') return ACTION_NAMES;
  if (key === 'hooks') return Object.keys(hooksSchema.shape);
  return Object.keys((part === 'rules' ? ruleSchema : agentSchema).shape);
}
