import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { run } from '../../os/run.ts';
import { realFileOf } from '../../os/search-path.ts';

// A version manager's shim is the same file for every version, so in general only the program itself can say which it
// is. But that takes a good part of a quick creation, so the usual cases are answered without starting it.

const TIMEOUT_MS = 10_000;

async function ask(command: string[], cwd: string, env: Environment): Promise<string | undefined> {
  const { code, stdout } = await run(command, { cwd, env, detached: true, timeoutMs: TIMEOUT_MS });
  return code === 0 ? stdout.trim() : undefined;
}

/** The path, version, platform and processor of the Node that runs in a folder. */
export async function describeNode(cwd: string, env: Environment): Promise<[string, ...string[]] | undefined> {
  const isOurs = (await realFileOf('node', env)) === process.execPath;
  // An upgrade may have replaced it since we started.
  if (isOurs && (await stat(process.execPath)).ctimeMs < performance.timeOrigin)
    return [process.execPath, process.version, process.platform, process.arch];
  const script = 'JSON.stringify([process.execPath, process.version, process.platform, process.arch])';
  const answer = await ask(['node', '--print', script], cwd, env);
  return answer === undefined ? undefined : JSON.parse(answer);
}

export async function versionOf(program: string, cwd: string, env: Environment): Promise<string | undefined> {
  const file = await realFileOf(program, env);
  if (!file?.endsWith('/npm/bin/npm-cli.js')) return ask([program, '--version'], cwd, env);
  return JSON.parse(await readFile(join(file, '../../package.json'), 'utf8')).version;
}
