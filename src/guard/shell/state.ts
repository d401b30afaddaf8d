import type { SyntaxNode } from 'unbash';
import { under } from '../disk.ts';

/** Undefined when only running the command would tell. */
export type Arg = string | undefined;

/** What is known of a shell between two commands. */
export interface Shell {
  /** As `$PWD` has it, with links unresolved. */
  cwd: Arg;
  /** What `popd` returns to, last first. */
  stack: readonly Arg[];
  variables: ReadonlyMap<string, Arg>;
  /** `$1` and on. */
  parameters: readonly Arg[];
  functions: ReadonlyMap<string, SyntaxNode>;
}

/** A command is taken to succeed, unless it is certain not to. */
export interface Ending {
  shell: Shell;
  /** Set if it is certain to fail: how that leaves the shell. */
  failure?: Shell;
  /** Nothing after it runs. */
  exits?: boolean;
  output?: Arg;
}

/** A program with its arguments, freed of the wrappers around it. */
export interface Run {
  program: string;
  args: Arg[];
  shell: Shell;
  /** What it gets on stdin. */
  input?: Arg;
}

export type Step = ({ kind: 'run' } & Run) | { kind: 'write' | 'read'; path: Arg; shell: Shell };

export function newShell(cwd: string, env: NodeJS.ProcessEnv): Shell {
  const variables = new Map<string, Arg>([...Object.entries(env), ['OLDPWD', undefined]]);
  return { cwd, stack: [], variables, parameters: [], functions: new Map() };
}

export function withVariables(shell: Shell, entries: [string, Arg][]): Shell {
  return entries.length === 0 ? shell : { ...shell, variables: new Map([...shell.variables, ...entries]) };
}

/** Gives each of these variables the same value. */
export function withAll(shell: Shell, names: Arg[], value: Arg): Shell {
  const entries = known(names).map((name): [string, Arg] => [name, value]);
  return withVariables(shell, entries);
}

/** After a branch, only what both ways agree on is known. */
export function merged(a: Shell, b: Shell): Shell {
  const names = a.variables === b.variables ? [] : [...a.variables.keys(), ...b.variables.keys()];
  const disputed = names.filter((name) => a.variables.get(name) !== b.variables.get(name));
  return withAll({ ...a, cwd: a.cwd === b.cwd ? a.cwd : undefined }, disputed, undefined);
}

/** `path` as seen from `folder`, with its `..` left for the file system to read. */
export function located(path: Arg, folder: Arg): Arg {
  if (path === undefined || path.startsWith('/')) return path;
  return folder && under(folder, path);
}

export function known(args: readonly Arg[]): string[] {
  return args.filter((arg) => arg !== undefined);
}

export function allKnown(args: readonly Arg[]): args is string[] {
  return !args.includes(undefined);
}
