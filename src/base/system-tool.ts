import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Environment } from './environment.ts';

/** The system's own programs come first, and speak English. */
export function systemEnvironment(): Environment {
  return { PATH: `/usr/bin:/bin:${process.env.PATH}` };
}

/**
 * For a system call that Node lacks. Returns the exit code, or undefined if the program cannot run. `fd` becomes its
 * standard input.
 */
export async function runSystemTool(program: string, args: string[], fd?: number): Promise<number | undefined> {
  try {
    const [code] = await once(
      spawn(program, args, { cwd: '/', env: systemEnvironment(), stdio: [fd ?? 'ignore', 'ignore', 'ignore'] }),
      'exit',
    );
    return code ?? undefined;
  } catch {
    return undefined;
  }
}
