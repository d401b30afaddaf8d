import { resolve } from 'node:path';
import { isFolder, realOrGiven } from '../disk.ts';
import { Options } from './options.ts';
import { type Arg, type Ending, located, type Run, type Shell, withAll, withVariables } from './state.ts';

function arrival(shell: Shell, target: Arg, isPhysical: boolean): Arg {
  const path = located(target, shell.cwd);
  if (path === undefined) return undefined;
  // The shell folds `..` itself, and asks the file system only if that leads nowhere.
  return isPhysical || !isFolder(resolve(path)) ? realOrGiven(path) : resolve(path);
}

function changeFolder({ program, args, shell }: Run, diskIsAsSeen: boolean): Ending {
  const options = new Options(args);
  const [given] = options.operands.length > 0 ? options.operands : [shell.variables.get('HOME')];
  const [top, ...below] = shell.stack;
  const target = program === 'popd' ? top : given === '-' ? shell.variables.get('OLDPWD') : given;
  const stack = { pushd: [shell.cwd, ...shell.stack], popd: below }[program] ?? shell.stack;
  const cwd = arrival(shell, target, options.has('-P'));
  const fails = program === 'popd' ? shell.stack.length === 0 : cwd !== undefined && diskIsAsSeen && !isFolder(cwd);
  return {
    shell: withVariables({ ...shell, cwd, stack }, [['OLDPWD', shell.cwd]]),
    failure: fails ? shell : undefined,
  };
}

/**
 * How a command of the shell's own changes it. Undefined for any other.
 * `diskIsAsSeen` says that no earlier command can have made a folder, so that `cd` to a missing one fails.
 */
export function runBuiltin(run: Run, diskIsAsSeen: boolean): Ending | undefined {
  const { program, args, shell } = run;
  switch (program) {
    case 'cd':
    case 'pushd':
    case 'popd':
      return changeFolder(run, diskIsAsSeen);
    case 'false':
      return { shell, failure: shell };
    case 'exit':
    case 'return':
      return { shell, exits: true };
    case 'read':
      return { shell: withAll(shell, args, undefined) };
    case 'unset':
      return { shell: withAll(shell, args, '') };
    case 'shift':
      return { shell: { ...shell, parameters: shell.parameters.slice(Number(args[0] ?? 1)) } };
    case 'set':
      return { shell: args[0] === '--' ? { ...shell, parameters: args.slice(1) } : shell };
    default:
      return undefined;
  }
}
