// Finds a program that is not on our PATH: in the usual folders, or through the user's interactive shell.
import { spawn } from 'node:child_process';
import { basename, isAbsolute, join } from 'node:path';
import type { Environment } from '../base/environment.ts';
import { expandPath, homeOf } from '../base/user-folders.ts';
import { signal } from '../os/processes/process.ts';
import { isInstalled } from '../os/search-path.ts';

/** Where, in the home folder, agents' installers and package managers put programs. */
const USUAL_FOLDERS = [
  ...['.local/bin', '.claude/local', '.opencode/bin', 'bin'],
  ...['.npm-global/bin', '.bun/bin', '.volta/bin', '.local/share/pnpm', 'Library/pnpm'],
];

const SHELL_PATIENCE_MS = 3000;
/** Sets our answers apart from what the shell's start-up files print. */
const MARK = '@spinney ';
const POSIX_QUESTION = `for name; do printf '\\n${MARK}%s ' "$name"; command -v -- "$name"; done`;
/** Its aliases are functions. */
const FISH_QUESTION = `for name in $argv; printf '\\n${MARK}%s ' $name; functions -q $name; and echo $name; or command -s $name; end`;
const QUESTIONS = new Map([
  ['bash', [POSIX_QUESTION, 'bash']],
  ['zsh', [POSIX_QUESTION, 'zsh']],
  ['fish', [FISH_QUESTION]],
]);
/** A word in which a shell would do no more than drop the double quotes and expand a path. */
const PLAIN_WORD = /"[^"`\\(]*"|[\p{L}\p{N}_@%+=:,./~${}-]+/gu;

/** How to name a program so that it starts: as it is, or by its path in one of the usual folders off PATH. */
export async function findProgram(program: string, env: Environment, cwd: string): Promise<string | undefined> {
  const elsewhere = program.includes('/') ? [] : USUAL_FOLDERS.map((folder) => join(homeOf(env), folder, program));
  for (const candidate of [program, ...elsewhere]) if (await isInstalled(candidate, env, cwd)) return candidate;
  return undefined;
}

/** What an interactive shell prints for the question. It never fails. */
function askShell(shell: string, args: string[], env: Environment): Promise<string> {
  return new Promise((done) => {
    // With no terminal to take over, and in a group that can be ended with whatever its start-up files run.
    const child = spawn(shell, args, { cwd: '/', env, detached: true, stdio: ['ignore', 'pipe', 'ignore'] });
    let output = '';
    const finish = (): void => {
      clearTimeout(timer);
      child.stdout.destroy();
      done(output);
    };
    const timer = setTimeout(() => {
      if (child.pid && child.exitCode === null) signal(-child.pid, 'SIGKILL');
      finish();
    }, SHELL_PATIENCE_MS);
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      output += text;
      if (output.includes(`${MARK}${MARK}`)) finish();
    });
    child.on('error', finish).on('close', finish);
  });
}

async function commandOf(answer: string, env: Environment, cwd: string): Promise<string[] | null> {
  if (isAbsolute(answer)) return [answer];
  const alias = /^alias [^=]+=(?:'([^']*)'|([^']*))$/.exec(answer);
  const text = alias?.[1] ?? alias?.[2];
  if (!text || !/^\s*$/.test(text.replace(PLAIN_WORD, '')) || /\S"[^"]*"\S|="/.test(text)) return null;
  const words = (text.match(PLAIN_WORD) ?? []).map((word) => expandPath(word.replaceAll('"', ''), env));
  const program = words[0] && (await findProgram(words[0], env, cwd));
  const args = words.slice(1).filter((word) => word !== undefined);
  return program && args.length === words.length - 1 ? [program, ...args] : null;
}

/**
 * What the user's interactive shell runs for each of these names that it knows: a plain alias, or a program on the PATH
 * that its start-up files set. Null for a function or any other alias, which only that shell can run.
 */
export async function findInShell(
  names: string[],
  env: Environment,
  cwd: string,
): Promise<Map<string, string[] | null>> {
  const found = new Map<string, string[] | null>();
  const shell = env.SHELL ?? '';
  const question = QUESTIONS.get(basename(shell));
  if (!question) return found;
  // The last name only ends the answer: a daemon that the shell has started may hold its output open.
  const lines = (await askShell(shell, ['-ic', ...question, ...names, MARK], env)).split('\n');
  for (const name of names) {
    const answer = lines.find((line) => line.startsWith(`${MARK}${name} `))?.slice(`${MARK}${name} `.length);
    if (answer) found.set(name, await commandOf(answer, env, cwd));
  }
  return found;
}
