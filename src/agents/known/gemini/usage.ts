import { join } from 'node:path';
import type { Limit } from '../../../protocol/usage.ts';
import { findFiles } from '../../own-files.ts';
import { type Action, amount, type Measure, type Metering, tokensOf } from '../../usage/metering.ts';

interface ToolCall {
  name: string;
  displayName?: string;
  args?: { command?: string; file_path?: string };
}

interface Entry {
  id: string;
  timestamp: string;
  type?: string;
  tokens?: Partial<Record<'input' | 'output' | 'cached' | 'thoughts' | 'tool', number>> | null;
  toolCalls?: ToolCall[];
}

const VERBS: Record<string, string> = {
  write_file: 'Write',
  replace: 'Edit',
  read_file: 'Read',
  grep_search: 'Search',
  glob: 'Search',
};

function actionOf({ name, displayName, args = {} }: ToolCall): Action {
  if (name === 'run_shell_command') return { command: `${args.command}` };
  return { verb: (Object.hasOwn(VERBS, name) && VERBS[name]) || displayName || name, path: args.file_path };
}

function measure({ id, timestamp, type, tokens: counts, toolCalls }: Entry): Measure | undefined {
  const time = Date.parse(timestamp);
  if (type === 'info' && id.startsWith('import-')) return { time, endsCopy: true };
  if (type !== 'gemini') return undefined;
  const call = toolCalls?.at(-1);
  const action = call && actionOf(call);
  // It writes a reply without counts when it has compressed the conversation.
  if (!counts) return action ? { time, action } : { time, contextTokens: null };
  const cached = amount(counts.cached);
  const input = amount(amount(counts.input) - cached) + amount(counts.tool);
  const tokens = tokensOf(input, cached, amount(counts.output) + amount(counts.thoughts));
  return { time, reply: { id, tokens }, contextTokens: amount(counts.input), action };
}

const HOUR_MS = 3600_000;
const DAY_MS = 24 * HOUR_MS;
const DIALOG = /Usage limit reached for \S.{0,80}?\. (?:Access resets at (.{7,20}?)\. )?\/stats model/;

/** The next time that a clock shows this, as in "3:17 PM GMT+2". A zone that has a name is taken to be ours. */
function nextTime(text: string, now: number): string | null {
  const [, hour, minute, half, zone, sign, hours = 0, minutes = 0] =
    /^(\d+):(\d+) ([AP])M (UTC|GMT)?(?:([+-])(\d+)(?::(\d+))?)?/.exec(text) ?? [];
  if (!hour) return null;
  const stated = (sign === '-' ? -1 : 1) * (Number(hours) + Number(minutes) / 60);
  const offset = zone ? stated : -new Date(now).getTimezoneOffset() / 60;
  const intoDay = ((Number(hour) % 12) + (half === 'P' ? 12 : 0) - offset) * HOUR_MS + Number(minute) * 60_000;
  // It leaves out the seconds, so the minute that has just begun is today's.
  return new Date(intoDay + Math.ceil((now - 60_000 - intoDay) / DAY_MS) * DAY_MS).toISOString();
}

/** It asks in a dialog what to do. A headless run ends with the error instead. */
function limitOn(screen: string, now: number): Limit | undefined {
  const text = screen.replace(/[│\s]+/g, ' ');
  const dialog = DIALOG.exec(text);
  if (dialog) return { resetsAt: nextTime(dialog[1] ?? '', now) };
  if (!text.includes('TerminalQuotaError: ')) return undefined;
  const delay = /retryDelayMs: (\d{1,10})\b/.exec(text)?.[1];
  return { resetsAt: delay ? new Date(now + Number(delay)).toISOString() : null };
}

export const geminiMetering: Metering = {
  markers: ['"type":"gemini"', '"id":"import-'],
  measure,
  subagentsOf: (transcript, conversation) => findFiles(join(transcript, '..', conversation), '**/*.jsonl'),
  limitOn,
};
