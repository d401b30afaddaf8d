import { realpath } from 'node:fs/promises';
import { delimiter, resolve } from 'node:path';
import which from 'which';

/** With an empty path, `which` would search the server's own. */
function searchPath(env: NodeJS.ProcessEnv): string {
  return env.PATH || '/usr/bin:/bin';
}

export async function isInstalled(program: string, env: NodeJS.ProcessEnv, cwd: string): Promise<boolean> {
  const name = program.includes('/') ? resolve(cwd, program) : program;
  return (await which(name, { path: searchPath(env), nothrow: true })) !== null;
}

/** The file that runs as this program, behind any links. */
export async function realFileOf(program: string, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  const path = await which(program, { path: searchPath(env), nothrow: true });
  return path === null ? undefined : realpath(path);
}

/** The PATH of `env`, with a folder first and nowhere else. */
export function pathStartingWith(folder: string, env: NodeJS.ProcessEnv): string {
  const others = searchPath(env).split(delimiter);
  return [folder, ...others.filter((each) => each !== folder)].join(delimiter);
}
