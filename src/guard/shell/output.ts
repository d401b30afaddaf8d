import { dirname, join } from 'node:path';
import { checkoutAround, realOrGiven } from '../disk.ts';
import { commonDirOf } from '../project-paths.ts';
import { askGit } from './git/call.ts';
import { visibleIn } from './glob.ts';
import { Options } from './options.ts';
import { type Arg, allKnown, located, type Run } from './state.ts';

/** Stands for the name that `mktemp` will choose. */
export const TEMPORARY_NAME = 'tmp.XXXXXXXXXX';

function temporaryPath({ args, shell }: Run): Arg {
  const options = new Options(args, { valued: '-p --suffix' });
  const [template] = options.operands;
  const usual = template && !options.has('-t --tmpdir') ? dirname(template) : shell.variables.get('TMPDIR') || '/tmp';
  return join(options.value('-p --tmpdir') ?? usual, TEMPORARY_NAME);
}

const CURRENT_BRANCH =
  /^(branch --show-current|rev-parse --abbrev-ref (HEAD|@)|symbolic-ref( -q| --quiet| --short)* HEAD)$/;
const SHARED_GIT_PATH = /^rev-parse --git-path (hooks|config|refs|packed-refs)(\/\S*)?$/;

function gitOutput(args: string[], cwd: string, env: NodeJS.ProcessEnv): Arg {
  const command = args.filter((arg) => !arg.startsWith('--path-format=')).join(' ');
  if (CURRENT_BRANCH.test(command) || SHARED_GIT_PATH.test(command)) return askGit(command.split(' '), cwd, env);
  const checkout = checkoutAround(realOrGiven(cwd));
  if (command === 'rev-parse --git-common-dir') return commonDirOf(checkout);
  return command === 'rev-parse --show-toplevel' ? checkout : undefined;
}

/** What the few programs that are used to spell a path, a branch or a command will print. */
export function outputOf(run: Run, env: NodeJS.ProcessEnv): Arg {
  const { program, args, shell, input } = run;
  const { cwd } = shell;
  if (program === 'mktemp') return temporaryPath(run);
  if (!allKnown(args)) return undefined;
  const options = new Options(args, { ordered: true });
  const { operands } = options;
  const [first] = operands;
  switch (program) {
    case 'echo':
      return operands.join(' ');
    case 'printf':
      if (/^%s(\\n)?$/.test(first ?? '')) return operands.slice(1).join(first === '%s' ? '' : '\n');
      return first?.includes('%') ? undefined : first?.replaceAll('\\n', '\n');
    case 'cat':
      return first === undefined ? input : undefined;
    case 'pwd':
      return cwd && options.has('-P') ? realOrGiven(cwd) : cwd;
    case 'ls':
      return cwd && first === undefined ? visibleIn(cwd).join('\n') : undefined;
    case 'dirname':
      return first && dirname(first);
    case 'realpath':
    case 'readlink': {
      const path = located(first, cwd);
      return path && (program === 'realpath' || options.has('-f -e -m')) ? realOrGiven(path) : undefined;
    }
    case 'git':
      return cwd && gitOutput(args, cwd, env);
    default:
      return undefined;
  }
}
