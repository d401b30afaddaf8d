import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { PLAIN_ENVIRONMENT } from './processes.ts';

/** A listing with every environment in it runs to megabytes. */
const MAX_LISTING_BYTES = 256 * 1024 * 1024;
/** lsof waits for ever on a network disk that has gone. */
const LISTING_PATIENCE_MS = 10_000;

/** Runs `ps` or `lsof`, for a system without /proc. */
export async function linesFrom(program: string, args: string[]): Promise<string[]> {
  const env = { ...PLAIN_ENVIRONMENT, PATH: '/usr/sbin:/usr/bin' };
  const options = { env, maxBuffer: MAX_LISTING_BYTES, timeout: LISTING_PATIENCE_MS };
  return (await promisify(execFile)(program, args, options)).stdout.split('\n');
}

/** In the C locale, lsof writes each byte beyond ASCII as \xNN. */
function unescaped(name: string): string {
  const bytes = name.replace(/\\(?:x([0-9a-f]{2})|\\)/g, (_, hex = '5c') => String.fromCharCode(Number(`0x${hex}`)));
  return Buffer.from(bytes, 'latin1').toString();
}

/** Where each of these processes works, as far as lsof can tell, in composed Unicode. */
export async function workingFolders(pids: number[]): Promise<Map<number, string>> {
  const folders = new Map<number, string>();
  if (pids.length === 0) return folders;
  // It fails if one of them has ended, and still reports on the others.
  const lines = await linesFrom('lsof', ['-a', '-d', 'cwd', '-F', 'pn', '-p', pids.join()]).catch(
    ({ stdout = '' }: { stdout?: string }) => stdout.split('\n'),
  );
  let pid = 0;
  for (const line of lines) {
    if (line.startsWith('p')) pid = Number(line.slice(1));
    if (line.startsWith('n')) folders.set(pid, unescaped(line.slice(1)).normalize());
  }
  return folders;
}
