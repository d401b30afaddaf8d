import { findFiles } from '../../own-files.ts';
import { type Action, amount, isoTime, type Measure, type Metering, tokensOf } from '../../usage/metering.ts';
import { readModReport } from './mod.ts';

interface Block {
  type?: string;
  name?: string;
  input?: { command?: string; file_path?: string; notebook_path?: string; description?: string };
}

interface Entry {
  type?: string;
  subtype?: string;
  timestamp: string;
  sessionId?: string;
  /** Set in a fork, for a reply that another conversation got. */
  requestSessionId?: string;
  parentUuid?: string | null;
  isSidechain?: boolean;
  isApiErrorMessage?: boolean;
  apiError?: string;
  quotaLimits?: { status?: string; resetsAt?: number };
  compactMetadata?: { postTokens?: number };
  message?: { id: string; model?: string; content: Block[]; usage?: Record<string, unknown> };
}

const VERBS: Record<string, string> = { MultiEdit: 'Edit', NotebookEdit: 'Edit', Grep: 'Search', Glob: 'Search' };

function actionOf({ name = '', input = {} }: Block): Action {
  if (name === 'Bash') return { command: `${input.command}` };
  const verb = Object.hasOwn(VERBS, name) ? VERBS[name] : name.split('__').at(-1);
  return { verb: verb ?? name, path: input.file_path ?? input.notebook_path };
}

function measure(entry: Entry): Measure | undefined {
  const { type, subtype, message, quotaLimits } = entry;
  const time = Date.parse(entry.timestamp);
  if (subtype === 'compact_boundary') return { time, contextTokens: amount(entry.compactMetadata?.postTokens) || null };
  if (type !== 'assistant' || !message?.usage) return undefined;
  // A subagent that is a fork begins with a copy of the reply that started it.
  if (entry.isSidechain && entry.parentUuid === null) return undefined;
  if (entry.isApiErrorMessage) {
    const isLimit = entry.apiError === 'usage_limit_reached' || quotaLimits?.status === 'rejected';
    return { time, limit: isLimit ? { resetsAt: isoTime(quotaLimits?.resetsAt) } : null };
  }
  if (message.model === '<synthetic>') return undefined;
  const { id, usage, content } = message;
  const input = amount(usage.input_tokens) + amount(usage.cache_creation_input_tokens);
  const tokens = tokensOf(input, amount(usage.cache_read_input_tokens), amount(usage.output_tokens));
  const call = content.findLast((block) => block.type === 'tool_use');
  const contextTokens = entry.isSidechain ? undefined : tokens.input + tokens.cachedInput;
  const endsCopy = (entry.requestSessionId ?? entry.sessionId) !== entry.sessionId;
  return { time, endsCopy, reply: { id, tokens }, contextTokens, action: call && actionOf(call) };
}

export const claudeMetering: Metering = {
  markers: ['"usage":', '"compact_boundary"'],
  measure,
  subagentsOf: (transcript) => findFiles(transcript.replace(/\.jsonl$/, ''), 'subagents/**/agent-*.jsonl'),
  sideReport: readModReport,
};
