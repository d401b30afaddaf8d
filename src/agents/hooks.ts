import type { ToolKind } from '../base/agent-files.ts';
import { CLI_SCRIPT } from '../base/install.ts';

/** How an agent starts Spinney's MCP server. */
export const MCP_SERVER = { command: process.execPath, args: [CLI_SCRIPT, 'mcp'] };

/** The hooks that Claude Code, Codex and Gemini CLI take all have this shape. */
export type HookTable = Record<string, { matcher?: string; hooks: Record<string, string | number>[] }[]>;

interface HookPlan {
  /** Shell text for the program that SPINNEY_HOOK names. A path here would have to be quoted for an unknown shell. */
  runner: string;
  /** The events before and after a tool, and the tools that the guard looks at. */
  before: string;
  after: string;
  tools: Record<string, ToolKind>;
  /** The other events to report. */
  reported: string[];
  /** In the agent's own unit. */
  timeout: number;
  guardOptions?: Record<string, string>;
}

export const HOOK_TIMEOUT_SECONDS = 30;

export const RUNNER = '"$SPINNEY_HOOK"';

export function reporting(runner: string, events: string[], timeout: number, matcher?: string): HookTable {
  const group = { ...(matcher && { matcher }), hooks: [{ type: 'command', command: `${runner} hook`, timeout }] };
  return Object.fromEntries(events.map((event) => [event, [group]]));
}

export function hookTable({ runner, before, after, tools, reported, timeout, guardOptions }: HookPlan): HookTable {
  const matcher = `^(${Object.keys(tools).join('|')})$`;
  return {
    [before]: [{ matcher, hooks: [{ type: 'command', command: `${runner} guard`, timeout, ...guardOptions }] }],
    ...reporting(runner, [after], timeout, matcher),
    ...reporting(runner, reported, timeout),
  };
}
