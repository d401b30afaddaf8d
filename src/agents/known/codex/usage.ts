import { join } from 'node:path';
import { compact } from 'es-toolkit';
import type { Quota } from '../../../protocol/usage.ts';
import { findFiles } from '../../own-files.ts';
import { type Action, amount, isoTime, type Measure, type Metering, tokensOf } from '../../usage/metering.ts';
import { readCodexCall } from './calls.ts';

type Counts = Partial<Record<'input_tokens' | 'cached_input_tokens' | 'output_tokens' | 'total_tokens', number>>;

interface Window {
  used_percent?: number;
  window_minutes?: number;
  resets_at?: number;
}

interface Entry {
  timestamp: string;
  type: string;
  payload: {
    type?: string;
    response_id: string;
    usage: Counts;
    info?: { last_token_usage?: Counts; model_context_window?: number } | null;
    rate_limits?: { limit_id?: string | null; primary?: Window | null; secondary?: Window | null } | null;
    error?: { codex_error_info?: unknown } | null;
    item?: { agent_thread_id?: string };
    name: string;
    input?: string;
    arguments?: string;
  };
}

const DAY_MINUTES = 24 * 60;

function quotaOf({ used_percent, window_minutes, resets_at }: Window): Quota {
  const minutes = amount(window_minutes);
  const window = minutes >= DAY_MINUTES ? `${Math.round(minutes / DAY_MINUTES)}d` : `${Math.ceil(minutes / 60)}h`;
  return { window, usedPercent: amount(used_percent), resetsAt: isoTime(resets_at) };
}

function gaugesIn({ info, rate_limits: limits }: Entry['payload']): Omit<Measure, 'time'> {
  // Any other id is that of one model's own quota.
  const windows = (limits?.limit_id ?? 'codex') === 'codex' ? compact([limits?.primary, limits?.secondary]) : [];
  return {
    contextTokens: amount(info?.last_token_usage?.total_tokens) || undefined,
    contextWindow: amount(info?.model_context_window) || undefined,
    quotas: windows.filter((each) => amount(each.window_minutes)).map(quotaOf),
  };
}

function actionOf(name: string, input: string): Action | undefined {
  const { tool, command, path } = readCodexCall(name, input);
  if (path) return { verb: 'Edit', path };
  if (command) return { command: command.replace(/\\(.)/g, (_, escaped) => (escaped === 'n' ? '\n' : escaped)) };
  // These only wait for a command that is still running.
  return ['exec', 'wait', 'write_stdin'].includes(tool) ? undefined : { verb: tool.split('__').at(-1) ?? tool };
}

/** The totals in a `token_count` go on from those of a fork's parent, so the replies are added up instead. */
function measure({ timestamp, type, payload }: Entry): Measure | undefined {
  const time = Date.parse(timestamp);
  if (type === 'token_usage_record') {
    const { usage, response_id: id } = payload;
    const cached = amount(usage.cached_input_tokens);
    const tokens = tokensOf(amount(amount(usage.input_tokens) - cached), cached, amount(usage.output_tokens));
    return { time, reply: { id, tokens } };
  }
  switch (payload.type) {
    case 'token_count':
      return { time, ...gaugesIn(payload) };
    case 'task_complete':
      return { time, limit: payload.error?.codex_error_info === 'usage_limit_exceeded' ? { resetsAt: null } : null };
    case 'item_completed':
      return { time, subagent: payload.item?.agent_thread_id };
    case 'custom_tool_call':
    case 'function_call':
      return { time, action: actionOf(payload.name, `${payload.input ?? payload.arguments}`) };
    default:
      return undefined;
  }
}

export const codexMetering: Metering = {
  markers: ['"token_usage_record"', '"token_count"', '"task_complete"', '"agent_thread_id"', '_call"'],
  measure,
  // Each day has a folder.
  findSubagent: async (transcript, id) =>
    /^[\w-]+$/.test(id) ? findFiles(join(transcript, '../../../..'), `*/*/*/rollout-*-${id}.jsonl`) : [],
};
