import * as z from 'zod';
import { MAX_SCROLLBACK_ROWS, MAX_SESSIONS } from '../base/limits.ts';
import { ACTION_NAMES, type ActionName, isChord, spellKey } from './keys.ts';

const word = z
  .string()
  .min(1)
  .regex(/^[^\0]*$/, 'must not contain a NUL character');

function isPattern(text: string): boolean {
  try {
    return new RegExp(text) !== undefined;
  } catch {
    return false;
  }
}

const pattern = z.string().refine(isPattern, 'must be a regular expression').optional();
const argumentsFor = (description: string): z.ZodOptional<z.ZodArray<z.ZodString>> =>
  z.array(z.string()).optional().describe(description);

const ruleSchema = z.strictObject({
  state: z.enum(['working', 'needs-input', 'idle']),
  title: pattern.describe("A regular expression that the pane's title must match."),
  screen: pattern.describe('One that its screen must match, with ^ and $ at each line.'),
});
export type StateRule = z.infer<typeof ruleSchema>;

const agentSchema = z.strictObject({
  base: z
    .enum(['claude', 'codex', 'gemini', 'opencode', 'aider'])
    .optional()
    .describe('The built-in agent that this is a variant of.'),
  command: z.array(word).min(1).optional().describe('The program and its arguments.'),
  args: argumentsFor('More arguments, placed after the command.'),
  promptArgs: argumentsFor('Arguments added when there is a first prompt; {prompt} stands for it.'),
  headlessArgs: argumentsFor('Added in their place for a task that runs to its end and exits.'),
  isolationArgs: argumentsFor('Added in a worktree; {text} is the isolation text, and {file} holds it.'),
  startArgs: argumentsFor('Added for a new conversation; {id} is a UUID for it.'),
  resumeArgs: argumentsFor('Added in their place by a resume; {id} is the same UUID.'),
  forkArgs: argumentsFor("Added in their place by a fork; {from} is the original's UUID, and {id} a new one."),
  mcp: z.boolean().optional().describe("Whether a built-in agent is offered Spinney's MCP server. Unset: it is."),
  rules: z.array(ruleSchema).optional().describe('How to tell its state. The first that matches counts.'),
});
export type AgentSettings = z.infer<typeof agentSchema>;

const hooksSchema = z.strictObject({
  WorktreeCreate: word
    .optional()
    .describe("A shell command that makes a worktree, in git's place, and prints its path."),
  WorktreeRemove: word.optional().describe('A shell command that deletes a worktree which WorktreeCreate made.'),
  timeoutSeconds: z.number().positive().max(86_400).optional().describe('How long either may take.'),
});

type Binding = z.ZodOptional<z.ZodType<string | string[] | null>>;

function bindings(accepts: (key: string) => boolean, form: string): z.ZodObject<Record<ActionName, Binding>> {
  const key = z.string().refine((written) => accepts(spellKey(written) ?? ''), `must be ${form}`);
  const binding = z.union([key, z.array(key), z.null()], `must be ${form}, a list of them, or null`).optional();
  const shape = Object.fromEntries(ACTION_NAMES.map((name) => [name, binding]));
  return z.strictObject(shape as Record<ActionName, typeof binding>);
}

export const settingsSchema = z.strictObject({
  $schema: z.string().optional(),
  agent: word.optional().describe('The default agent. Unset: the first known agent on PATH, else the shell.'),
  agents: z.record(word, agentSchema).optional().describe('Added or changed agents, by name.'),
  target: word.optional().describe("The branch that work merges into. Unset: the repository's default branch."),
  worktreeDir: word
    .optional()
    .describe(
      'Where worktrees go: absolute, or relative to the main checkout. Unset: inside the project, or beside it.',
    ),
  branchPrefix: z
    .string()
    .regex(/^(\w[\w./-]*)?$/, 'must start with a letter or digit, and hold only those and . / _ -')
    .optional()
    .describe("Put before a session's name to name its branch."),
  envFiles: z
    .enum(['link', 'copy', 'none'])
    .optional()
    .describe("How a new worktree gets the main checkout's ignored .env* files."),
  install: z.boolean().optional().describe("Whether to install a new worktree's dependencies."),
  setupCommand: word.optional().describe('A shell command that runs in each new worktree, after the installs.'),
  checkCommand: word
    .optional()
    .describe('A shell command that must pass on the merged result before the target moves.'),
  mergeStrategy: z
    .enum(['merge', 'squash', 'rebase'])
    .optional()
    .describe('How work lands, unless a merge says otherwise.'),
  hooks: hooksSchema.optional().describe('For version control other than git.'),
  scrollback: z.int().min(0).max(MAX_SCROLLBACK_ROWS).optional().describe('Lines of history kept for each pane.'),
  maxSessions: z.int().min(1).max(MAX_SESSIONS).optional().describe('How many sessions may run at once.'),
  maxDepth: z.int().min(0).max(10).optional().describe('How deep sessions that start sessions may nest.'),
  trashDays: z.number().positive().optional().describe('How long a removed worktree can be brought back.'),
  trashMegabytes: z
    .number()
    .positive()
    .optional()
    .describe('How large the trash may grow before its oldest entries go.'),
  prefix: z
    .string()
    .regex(
      /^(ctrl\+|c-)([a-gkln-z\\\]]|space)$/i,
      'must look like "Ctrl+a" (h, i, j and m are other keys to a terminal)',
    )
    .optional()
    .describe("The prefix key, in the user's file only. Unset: Ctrl+b and Ctrl+q."),
  keys: bindings((key) => key !== '', 'a key such as "g", "Space" or "Ctrl+Left"')
    .optional()
    .describe("An action's keys after the prefix, in place of its usual ones, in the user's file only."),
  directKeys: bindings(isChord, 'a key with Ctrl or Alt, or a function key, such as "Alt+h" or "F2"')
    .optional()
    .describe("Keys that act without the prefix, in the user's file only."),
  mouse: z
    .boolean()
    .optional()
    .describe("Whether Spinney takes the mouse from the terminal, in the user's file only. Unset: it does."),
  agentsMay: z
    .array(z.enum(['merge', 'push', 'trust', 'steer']))
    .optional()
    .describe("What commands from an agent's pane may do beyond its own children, in the user's file only."),
  notify: z
    .union(
      [z.enum(['bell', 'osc9', 'osc777', 'none']), z.strictObject({ command: word })],
      'must be "bell", "osc9", "osc777", "none" or { "command": "…" }',
    )
    .optional()
    .describe("How you hear that a session needs you or has finished, in the user's file only. Unset: the bell."),
});
export type SettingsFile = z.infer<typeof settingsSchema>;

export function knownKeysUnder([key, , part]: PropertyKey[] = []): string[] {
  if (key === undefined) return Object.keys(settingsSchema.shape);
  if (key === 'notify') return ['command'];
  if (key === 'keys' || key === 'directKeys') return ACTION_NAMES;
  if (key === 'hooks') return Object.keys(hooksSchema.shape);
  return Object.keys((part === 'rules' ? ruleSchema : agentSchema).shape);
}
