import { execFileSync } from 'node:child_process';
import type { Sandbox } from './sandbox.ts';

/** Starts an idle session, waits for its setup, and returns its folder. */
export async function ready(box: Sandbox, name: string, ...options: string[]): Promise<string> {
  const { path } = await box.idle(name, ...options);
  await box.until('running', name);
  return path;
}

export function ignoring(box: Sandbox, ...patterns: string[]): void {
  box.write('.gitignore', `${patterns.join('\n')}\n`);
  box.commit('Ignore');
}

/** What shell text prints in a new session called `task`. */
export async function said(box: Sandbox, script: string, ...options: string[]): Promise<string> {
  const { stdout } = await box.attempt(['run', '--json', '--name', 'task', ...options, '--', 'sh', '-c', script]);
  const result = JSON.parse(stdout);
  if (result.exitCode !== 0) throw new Error(`The task failed: ${result.output ?? stdout}`);
  return result.stdout.trimEnd();
}

/** Runs shell text as the user would, by default in the main checkout. */
export function sh(box: Sandbox, script: string, cwd = box.repo): string {
  return execFileSync('sh', ['-ec', script], { cwd, env: box.env, encoding: 'utf8', stdio: 'pipe' }).trimEnd();
}

/** Leaves the sandbox's environment as a shell's is after this text. */
export function afterShell(box: Sandbox, script: string, shell = 'sh'): void {
  const dump = `${script}\nnode -p 'JSON.stringify(process.env)'`;
  const env = JSON.parse(
    execFileSync(shell, ['-ec', dump], { cwd: box.repo, env: box.env, encoding: 'utf8', stdio: 'pipe' }),
  );
  for (const name of Object.keys(box.env)) delete box.env[name];
  Object.assign(box.env, env);
}
