// Claude Code gives its cost, quotas and context window to a status line, and to a mod: a plugin's code that it runs in
// its own process. A status line of ours would hide its hints, and would have to stand in for the user's. A mod does neither.

import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { readIfPresent } from '../../../base/files.ts';
import { parseOrNothing, replaceIfDifferent } from '../../../base/state-file.ts';
import type { PreparedLaunch } from '../../profile.ts';
import { isoTime, type SideReport } from '../../usage/metering.ts';

/**
 * Claude Code's total is that of a conversation, and jumps when it goes to another. So the mod adds up the steps within
 * each, and also looks just before anything is spent.
 */
const MOD = `const run = crypto.randomUUID();
let usd = 0;
let last;
let written;

async function report($, event, next) {
  try {
    const { startedAt, context, rateLimits, cost } = await $.session.usage();
    const now = { conversation: (await $.session.id()) + startedAt, usd: cost?.usd ?? 0 };
    if (now.conversation === last?.conversation) usd += Math.max(0, now.usd - last.usd);
    last = now;
    const text = JSON.stringify({ contextWindow: context.window, rateLimits, cost: usd ? { run, usd } : undefined });
    if (text !== written) await $.fs.write(await $.env.get('SPINNEY_USAGE_FILE'), text);
    written = text;
  } catch {}
  return next(event);
}

export function register(on) {
  on('session.start', report);
  on('classic.UserPromptSubmit', report);
  on('classic.PreCompact', report);
  on('classic.PostToolUse', report);
  on('session.measure', report);
  on('session.end', report);
}
`;

const FILES = {
  '.claude-plugin/plugin.json': JSON.stringify({ name: 'spinney-usage', description: 'Reports cost and quotas' }),
  'hooks/hooks.json': JSON.stringify({ hooks: {}, modules: ['./usage.js'] }),
  'hooks/usage.js': MOD,
};

const WINDOWS: Record<string, string> = { five_hour: '5h', seven_day: '7d', spend_limit: 'spend' };

const modReport = z.object({
  contextWindow: z.number().optional(),
  rateLimits: z.array(z.object({ kind: z.string(), percentUsed: z.number(), resetsAt: z.string().optional() })),
  cost: z.object({ run: z.string(), usd: z.number().min(0) }).optional(),
});

function reportIn(folder: string): string {
  return join(folder, 'usage.json');
}

/**
 * It is a plugin apart, so that a release which refuses it still runs the guard. A project's sessions share it, since
 * Claude Code writes a megabyte of declarations beside it.
 */
export async function withMod(folder: string): Promise<Required<Pick<PreparedLaunch, 'args' | 'env'>>> {
  const plugin = join(dirname(folder), 'claude-mod');
  for (const [name, text] of Object.entries(FILES)) {
    await mkdir(dirname(join(plugin, name)), { recursive: true, mode: 0o700 });
    // Any write would make the running sessions load it again.
    await replaceIfDifferent(join(plugin, name), text, { mode: 0o600, fsync: false });
  }
  return { args: ['--plugin-dir', plugin], env: { SPINNEY_USAGE_FILE: reportIn(folder) } };
}

export async function readModReport(folder: string): Promise<SideReport | undefined> {
  const { data } = modReport.safeParse(parseOrNothing((await readIfPresent(reportIn(folder))) ?? ''));
  if (!data) return undefined;
  const { rateLimits, ...rest } = data;
  const quotas = rateLimits.map(({ kind, percentUsed, resetsAt }) => ({
    window: (Object.hasOwn(WINDOWS, kind) && WINDOWS[kind]) || kind,
    usedPercent: percentUsed,
    resetsAt: isoTime(resetsAt),
  }));
  return { ...rest, quotas };
}
