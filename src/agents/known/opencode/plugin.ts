// This runs inside opencode's server, as dist/opencode-plugin.mjs. opencode has no hooks, so it calls ours as another agent would.

import { appendFileSync } from 'node:fs';
import { unshadow } from '../../../base/environment.ts';
import { type Fields, fieldsOf } from '../../../base/fields.ts';
import { QUESTION_TOOLS, TOOL_KINDS } from '../../../base/known-agents.ts';
import { type RunResult, run } from '../../../os/run.ts';
import { type HookedCall, hookedCall, type PluginOptions, unpadded } from './translate.ts';

interface ToolEvent {
  tool: string;
  sessionID: string;
  id: string;
  input: unknown;
  status?: 'completed' | 'error';
  result?: { content?: unknown };
}

interface PromptEvent {
  sessionID: string;
  messageID: string;
  prompt: { text: string };
}

interface ServerEvent {
  id: string;
  type: string;
  data: {
    sessionID?: string;
    /** For a tool's events, that of the call. */
    id?: string;
    action?: string;
    source?: { id?: string };
    text?: string;
    model?: { providerID: string; id: string };
    error?: { type?: string; message?: string };
  };
}

/** What we use of what opencode gives a plugin. */
interface Opencode {
  options: PluginOptions;
  location: { directory: string };
  tool: { hook(name: 'execute.before' | 'execute.after', listener: (event: ToolEvent) => Promise<void>): unknown };
  session: {
    hook(name: 'prompt', listener: (event: PromptEvent) => Promise<void>): unknown;
    get(which: { sessionID: string }): Promise<{ parentID?: string }>;
  };
  event: { subscribe(): AsyncIterable<ServerEvent> };
}

interface Turn {
  turn_id?: string;
  model?: string;
  last_assistant_message?: string;
}

const ENDINGS: Record<string, string> = {
  'session.execution.succeeded': 'Stop',
  'session.execution.failed': 'StopFailure',
  'session.execution.interrupted': 'Interrupt',
};
/** opencode hides a tool that the user's settings deny altogether, so a call of it fails with these words. */
const HIDDEN_TOOL = /^No tool named "(write|edit|patch|shell|webfetch)"/;

function callSpinney(command: 'guard' | 'hook', payload: Fields): Promise<RunResult> {
  return run([process.env.SPINNEY_HOOK ?? '', command], { env: process.env, input: JSON.stringify(payload) });
}

function answerIn({ stdout }: RunResult): Fields {
  return fieldsOf(stdout.trim() && JSON.parse(stdout).hookSpecificOutput);
}

class Reporter {
  /** The turns under way, by conversation. A subagent's work does not count as a turn. */
  private readonly turns = new Map<string, Turn>();
  /** The tool calls under way, by their ids. */
  private readonly calls = new Map<string, { tool: string; call: HookedCall }>();
  private queue: Promise<unknown> = Promise.resolve();

  /** Runs one step at a time, so that reports arrive in order. A step that fails must not end the agent's turn. */
  inOrder<Result>(step: () => Promise<Result>): Promise<Result | undefined> {
    const result = this.queue.then(step).catch(() => undefined);
    this.queue = result;
    return result;
  }

  /** opencode tells the model what this throws, and drops the call. */
  async beforeTool({ tool, id, input }: ToolEvent, { location, options }: Opencode): Promise<void> {
    const call = hookedCall(tool, input, location.directory);
    // The tools that a script calls have the script's id.
    this.calls.set(id, { tool, call });
    if (Object.hasOwn(QUESTION_TOOLS, call.tool_name)) await this.inOrder(() => this.report('PreToolUse', call));
    if (!TOOL_KINDS.has(call.tool_name)) return;
    const result = await callSpinney('guard', { hook_event_name: 'PreToolUse', ...call });
    const failure = result.code !== 0 && (result.stderr || "Spinney's guard could not be run.");
    const reason = failure || answerIn(result).permissionDecisionReason;
    if (!reason) return;
    this.noteRefusal(id, options);
    throw new Error(`${reason}`);
  }

  async afterTool({ tool, input, status, result }: ToolEvent, { location }: Opencode): Promise<void> {
    const call = hookedCall(tool, input, location.directory);
    if (!TOOL_KINDS.has(call.tool_name)) return;
    const text = await this.inOrder(() => this.report(status === 'error' ? 'PostToolUseFailure' : 'PostToolUse', call));
    if (text && Array.isArray(result?.content)) result.content.push({ type: 'text', text });
  }

  async onPrompt({ sessionID, messageID, prompt }: PromptEvent, opencode: Opencode): Promise<void> {
    if (opencode.options.task) prompt.text = unpadded(prompt.text);
    const news = await this.inOrder(() => this.begin(sessionID, opencode, { turn_id: messageID }, prompt.text));
    if (news) prompt.text = `${news}\n\n${prompt.text}`;
  }

  async onEvent({ type, data }: ServerEvent, opencode: Opencode): Promise<void> {
    const { sessionID = '', id = '', action, source, text, model, error } = data;
    const turn = this.turns.get(sessionID);
    // Other requests, such as for access to a folder, are not about the call itself. They are read from the screen.
    const asked = type === 'permission.asked' && /^(shell|edit)$/.test(`${action}`) && this.calls.get(source?.id ?? '');
    if (asked) await this.report('PermissionRequest', asked.call);
    if (
      type === 'session.tool.failed' &&
      (error?.type === 'permission.rejected' || HIDDEN_TOOL.test(`${error?.message}`))
    )
      this.noteRefusal(id, opencode.options);
    if (type === 'session.tool.failed' || type === 'session.tool.success') this.calls.delete(id);
    // opencode starts a turn without a prompt when its background work has ended.
    if (type === 'session.execution.started' && !turn) await this.begin(sessionID, opencode, {});
    if (!turn) return;
    if (type === 'session.step.started' && model) turn.model = `${model.providerID}/${model.id}`;
    if (type === 'session.text.ended') turn.last_assistant_message = text;
    const ending = ENDINGS[type];
    if (!ending) return;
    this.turns.delete(sessionID);
    const last_assistant_message = ending === 'Stop' ? turn.last_assistant_message : error?.message;
    await this.report(ending, { session_id: sessionID, ...turn, last_assistant_message });
  }

  private async begin(sessionID: string, opencode: Opencode, turn: Turn, prompt?: string): Promise<string | undefined> {
    if ((await opencode.session.get({ sessionID })).parentID) return undefined;
    this.turns.set(sessionID, turn);
    const transcript_path = opencode.options.task?.refusals;
    if (transcript_path) appendFileSync(transcript_path, '', { mode: 0o600 });
    return this.report('UserPromptSubmit', { session_id: sessionID, transcript_path, ...turn, prompt });
  }

  /** Returns what the model should be told. */
  private async report(hook_event_name: string, fields: object): Promise<string | undefined> {
    return answerIn(await callSpinney('hook', { hook_event_name, ...fields })).additionalContext as string | undefined;
  }

  private noteRefusal(id: string, { task }: PluginOptions): void {
    const { tool, call } = this.calls.get(id) ?? {};
    const { command, file_path, url } = call?.tool_input ?? {};
    if (task && tool)
      appendFileSync(task.refusals, `${JSON.stringify({ tool, input: { command, file_path, url } })}\n`);
  }
}

/** opencode sets up a copy of the plugin for each folder that has a conversation, and sends every event to each copy. */
const shared: typeof globalThis & { spinney?: { reporter: Reporter; seen: Set<string> } } = globalThis;
const FOLLOWED = /^(permission\.asked|session\.(execution\.\w+|tool\.(failed|success)|step\.started|text\.ended))$/;

async function setup(opencode: Opencode): Promise<() => Promise<unknown>> {
  // The config has been read by now. Another opencode that a tool starts must not get this session's.
  unshadow(process.env);
  shared.spinney ??= { reporter: new Reporter(), seen: new Set() };
  const { reporter, seen } = shared.spinney;
  // First, since Spinney takes any report to mean that the guard is on.
  await opencode.tool.hook('execute.before', (event) => reporter.beforeTool(event, opencode));
  await opencode.tool.hook('execute.after', (event) => reporter.afterTool(event, opencode));
  await opencode.session.hook('prompt', (event) => reporter.onPrompt(event, opencode));
  const follow = async (): Promise<void> => {
    for await (const event of opencode.event.subscribe()) {
      if (!FOLLOWED.test(event.type) || seen.has(event.id)) continue;
      seen.add(event.id);
      void reporter.inOrder(() => reporter.onEvent(event, opencode));
    }
  };
  follow().catch(() => {});
  // A headless run ends as soon as its turn does.
  return () => reporter.inOrder(async () => {});
}

export default { id: 'spinney', setup };
