import { readFile } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { reportOf } from '../../base/errors.ts';
import { listIfPresent } from '../../base/files.ts';
import { run } from '../../os/run.ts';
import { MORE_PTYS, requireFreePty } from '../../sessions/pane/native-pty.ts';
import type { Finding } from '../../worktree/doctor/doctor.ts';

const ANSWER_PATIENCE_MS = 2000;
/** The share of all ptys beyond which a warning is due. */
const MOST_PTYS = 0.9;

/** Where the server runs. What cannot be read or asked is undefined. */
export interface Machine {
  platform: NodeJS.Platform;
  /** The server's own, which tells how it was started. */
  env: NodeJS.ProcessEnv;
  user(): string;
  read(file: string): Promise<string | undefined>;
  ask(program: string, args: string[]): Promise<string | undefined>;
}

const THIS_MACHINE: Machine = {
  platform: process.platform,
  env: process.env,
  user: () => userInfo().username,
  read: (file) => readFile(file, 'utf8').catch(() => undefined),
  ask: async (program, args) => {
    const { code, stdout } = await run([program, ...args], { env: process.env, timeoutMs: ANSWER_PATIENCE_MS });
    return code === 0 ? stdout : undefined;
  },
};

async function countPtys({ platform, read, ask }: Machine): Promise<[used: number, limit: number]> {
  if (platform === 'linux')
    return [Number(await read('/proc/sys/kernel/pty/nr')), Number(await read('/proc/sys/kernel/pty/max'))];
  const devices = (await listIfPresent('/dev')).filter((name) => /^ttys\d{3}/.test(name));
  return [devices.length, Number(await ask('/usr/sbin/sysctl', ['-n', 'kern.tty.ptmx_max']))];
}

async function checkPtys(machine: Machine): Promise<Finding[]> {
  const check = 'ptys';
  try {
    requireFreePty();
  } catch (error) {
    const { message, hint } = reportOf(error);
    return [{ check, level: 'problem', message, fix: hint }];
  }
  const [used, limit] = await countPtys(machine);
  const message = `${used} of this machine's ${limit} ptys are in use, and each running session needs one.`;
  return used >= limit * MOST_PTYS ? [{ check, level: 'warning', message, fix: MORE_PTYS }] : [];
}

/** Panes inherit the server's login, wherever the command that asked for them was typed. */
async function checkKeychain({ platform, env, ask }: Machine): Promise<Finding[]> {
  if (platform !== 'darwin' || !env.SSH_CONNECTION) return [];
  if ((await ask('/usr/bin/security', ['show-keychain-info'])) !== undefined) return [];
  const message =
    'The server was started over ssh, so its sessions cannot use the keychain. Agents and git may seem logged out.';
  const fix =
    'Run "security unlock-keychain" in a shell pane. Or, at the Mac itself: spinney server stop && spinney resume --all';
  return [{ check: 'keychain', level: 'warning', message, fix }];
}

async function checkLogout({ read, ask, user }: Machine): Promise<Finding[]> {
  if (!/\/session-\w+\.scope$/m.test((await read('/proc/self/cgroup')) ?? '')) return [];
  const manager = ['org.freedesktop.login1', '/org/freedesktop/login1', 'org.freedesktop.login1.Manager'];
  const properties = ['KillUserProcesses', 'KillOnlyUsers', 'KillExcludeUsers'];
  // As in `b true`, `as 0` and `as 1 "ada"`.
  const [kills, only = '', excluded = ''] =
    (await ask('busctl', ['get-property', ...manager, ...properties]))?.split('\n') ?? [];
  if (kills === undefined) return [];
  const hasUs = (list: string): boolean => list.includes(`"${user()}"`);
  // These are logind's rules, in its order.
  const isExempt = excluded.includes('"') ? hasUs(excluded) : user() === 'root';
  if (isExempt || !(only.includes('"') ? hasUs(only) : kills === 'b true')) return [];
  const message =
    'systemd will end the server and its sessions when you log out (KillUserProcesses). Their work is kept.';
  const fix =
    'To keep them running: loginctl enable-linger && spinney server stop && systemd-run --user --scope spinney resume --all';
  return [{ check: 'logout', level: 'warning', message, fix }];
}

/** What is wrong with the way that the server was started. */
async function checkLogin(machine: Machine): Promise<Finding[]> {
  return (await Promise.all([checkKeychain(machine), checkLogout(machine)])).flat();
}

/** Only what needs the user's attention. */
export async function checkMachine(machine = THIS_MACHINE): Promise<Finding[]> {
  return [...(await checkPtys(machine)), ...(await checkLogin(machine))];
}

let hasWarned = false;

/** For a server's first session. Nothing later would say why it failed to log in, or was gone. */
export async function takeLoginWarnings(): Promise<string[]> {
  if (hasWarned) return [];
  hasWarned = true;
  const findings = await checkLogin(THIS_MACHINE).catch(() => []);
  return findings.map(({ message, fix }) => `${message} ${fix}`);
}
