import { spawn } from 'node:child_process';
import { once } from 'node:events';

/**
 * For a system call that Node lacks. Returns the exit code, or undefined if the program cannot run. `fd` becomes its
 * standard input.
 */
export async function runSystemTool(program: string, args: string[], fd?: number): Promise<number | undefined> {
  try {
    const env = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
    const [code] = await once(
      spawn(program, args, { cwd: '/', env, stdio: [fd ?? 'ignore', 'ignore', 'ignore'] }),
      'exit',
    );
    return code ?? undefined;
  } catch {
    return undefined;
  }
}
