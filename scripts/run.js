import { spawnSync } from 'node:child_process';

/** Runs a program, and ends this one if it fails. */
export function run(command, ...args) {
  // Progress goes to stderr, so that `npm start -- ls --json` and `npm pack` print only their result.
  const { status, error } = spawnSync(command, args, { stdio: ['ignore', 2, 2] });
  if (error) console.error(`Could not run ${command}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

/** Installs what a folder's lock file lists. The npm that runs us hands down its own options, which are undone here. */
export function installLocked(folder, ...options) {
  const here = [`--prefix=${folder}`, '--global=false', '--location=project', '--dry-run=false'];
  run('npm', 'ci', ...here, '--ignore-scripts', ...options);
}
