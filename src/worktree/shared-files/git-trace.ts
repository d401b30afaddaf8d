import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Environment, GIT_TRACE_FOLDER } from '../../base/environment.ts';
import { listIfPresent, readIfPresent, statIfPresent } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';

// Git's own log of the commands that run in worktrees, a file for each. Unlike bin/git-shim, it does not depend on the PATH.

/** Git quotes as a shell would, so a word can hold a line break. */
const WORDS = "((?:'[^']*'|\\\\.|[^\\n'\\\\])*)";
const [ARGUMENTS, CHECKOUT] = [new RegExp(`^start ${WORDS}`, 'm'), new RegExp(`^worktree ${WORDS}`, 'm')];

export interface TracedCommand {
  /** Such as `config`, even if it was run through an alias. */
  name: string;
  args: string[];
  checkout: string;
  failed: boolean;
  /** When it last logged anything. */
  atMs: number;
}

function traceFolder({ stateDir }: Project): string {
  return join(stateDir, GIT_TRACE_FOLDER);
}

export async function traceVariables(project: Project): Promise<Environment> {
  await mkdir(traceFolder(project), { recursive: true });
  return { GIT_TRACE2: traceFolder(project), GIT_TRACE2_BRIEF: '1' };
}

function wordsIn(text: string, line: RegExp): string[] {
  const words = line.exec(text)?.[1]?.match(/(?:'[^']*'|\\.|[^ '\\])+/g) ?? [];
  return words.map((word) => word.replace(/'([^']*)'|\\(.)/g, '$1$2'));
}

async function* tracesIn(project: Project): AsyncGenerator<{ file: string; atMs: number }> {
  for (const name of await listIfPresent(traceFolder(project))) {
    const file = join(traceFolder(project), name);
    yield { file, atMs: (await statIfPresent(file))?.mtimeMs ?? 0 };
  }
}

export async function commandsSince(project: Project, sinceMs: number): Promise<TracedCommand[]> {
  const commands: TracedCommand[] = [];
  for await (const { file, atMs } of tracesIn(project)) {
    const text = atMs >= sinceMs ? await readIfPresent(file) : undefined;
    if (!text) continue;
    const [argv, [checkout = '']] = [wordsIn(text, ARGUMENTS), wordsIn(text, CHECKOUT)];
    const [, name = ''] = /^cmd_name (\S+)/m.exec(text) ?? [];
    const failed = /^exit .* code:[1-9]/m.test(text);
    commands.push({ name, args: argv.slice(argv.indexOf(name) + 1), checkout, failed, atMs });
  }
  return commands;
}

export async function forgetCommands(project: Project, beforeMs: number): Promise<void> {
  for await (const { file, atMs } of tracesIn(project)) if (atMs < beforeMs) await rm(file, { force: true });
}

/** Without the folder, git logs nothing, as for an editor that was opened from a pane and outlives the server. */
export function endTrace(project: Project): Promise<void> {
  return rm(traceFolder(project), { recursive: true, force: true, maxRetries: 2 });
}
