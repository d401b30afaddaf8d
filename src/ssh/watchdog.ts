import { spawn } from 'node:child_process';

/**
 * Ends a process group and removes a file if we die, in whatever way, and returns what calls that off. A signal handler
 * would miss SIGKILL, and would change what Ctrl-C does in commands that have their own.
 */
export function startWatchdog(group: number, file: string): () => void {
  const watcher = spawn('/bin/sh', ['-c', 'read never; kill -s TERM -- "-$0"; rm -f -- "$1"', `${group}`, file], {
    env: { PATH: '/usr/bin:/bin' },
    cwd: '/',
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  watcher.on('error', () => {});
  return () => void watcher.kill('SIGKILL');
}
