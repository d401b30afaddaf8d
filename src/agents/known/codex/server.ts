import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { VERSION } from '../../../base/install.ts';
import { parseOrNothing } from '../../../base/state-file.ts';
import { signal } from '../../../os/processes/process.ts';
import type { AgentPlace } from '../../profile.ts';

const PATIENCE_MS = 10_000;

interface Reply {
  id?: number;
  method?: string;
  result?: unknown;
  error?: { message?: string };
}

/** Fails with Codex's own words if it refuses. */
export type Ask = <Result>(method: string, params?: object) => Promise<Result>;

/** The user's own `-c` options, which change what its config says. Not their hooks, which would pass for ours. */
export function overridesIn(args: string[]): string[] {
  return args.flatMap((arg, at) => {
    const value = /^(-c|--config)$/.test(args[at - 1] ?? '') ? arg : /^(?:--config=|-c=?)(.+)/s.exec(arg)?.[1];
    return value && !/^\s*"?hooks\b/.test(value) ? ['-c', value] : [];
  });
}

/** Runs Codex's app server for some questions. It starts in about a quarter of a second. */
export async function withAppServer<Result>(
  { launcher, cwd, env }: AgentPlace & { launcher: string[] },
  settingArgs: string[],
  use: (ask: Ask) => Promise<Result>,
): Promise<Result> {
  const [program = '', ...args] = [...launcher, ...settingArgs, 'app-server'];
  // In a group of its own, since the command is usually a wrapper around the real program.
  const server = spawn(program, args, { cwd, env, detached: true, stdio: ['pipe', 'pipe', 'ignore'] });
  const lines = createInterface({ input: server.stdout });
  const silence = new Promise<Reply>((resolve) => lines.once('close', () => resolve({})));
  const giveUp = (): void => lines.close();
  const timer = setTimeout(giveUp, PATIENCE_MS);
  server.on('error', giveUp).stdin.on('error', giveUp);
  const say = (message: object): boolean => server.stdin.write(`${JSON.stringify(message)}\n`);
  const waiting = new Map<number | undefined, (reply: Reply) => void>();
  lines.on('line', (line) => {
    const reply = parseOrNothing<Reply>(line) ?? {};
    // Whatever repeats our greeting is not Codex. Its own requests have ids too.
    if (reply.method === 'initialize') giveUp();
    else if (!reply.method) waiting.get(reply.id)?.(reply);
  });
  const ask: Ask = async <Answer>(method: string, params?: object) => {
    const id = waiting.size + 1;
    const reply = new Promise<Reply>((resolve) => waiting.set(id, resolve));
    say({ id, method, params });
    const { result, error } = await Promise.race([reply, silence]);
    if (!result) throw new Error(error?.message ?? 'its app server gave no answer');
    return result as Answer;
  };
  try {
    await ask('initialize', {
      clientInfo: { name: 'spinney', version: VERSION },
      capabilities: { experimentalApi: true },
    });
    say({ method: 'initialized' });
    return await use(ask);
  } finally {
    clearTimeout(timer);
    server.stdin.end();
    server.stdout.destroy();
    if (server.pid && server.exitCode === null) signal(-server.pid, 'SIGTERM');
  }
}
