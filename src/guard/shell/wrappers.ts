import { Options } from './options.ts';
import { type Arg, located, type Run, type Shell, withVariables } from './state.ts';

interface Wrapper {
  valued?: string;
  /** The option that names a folder to run in. */
  chdir?: string;
  /** How many operands of its own come before the program. */
  skips?: number;
}

const WRAPPERS = new Map<string, Wrapper>(
  Object.entries({
    builtin: {},
    busybox: {},
    caffeinate: { valued: '-t -w' },
    command: {},
    doas: { valued: '-u -C' },
    env: { valued: '-u --unset -C --chdir', chdir: '-C --chdir' },
    exec: { valued: '-a' },
    flock: { valued: '-w --timeout -E', skips: 1 },
    ionice: { valued: '-c -n' },
    nice: { valued: '-n --adjustment' },
    nohup: {},
    setsid: {},
    stdbuf: { valued: '-i -o -e' },
    sudo: { valued: '-u --user -g --group -D --chdir -C -p -r -t -T -U', chdir: '-D --chdir' },
    time: { valued: '-f --format -o --output' },
    timeout: { valued: '-s --signal -k --kill-after', skips: 1 },
  }),
);

const ASSIGNMENT = /^(\w+)=(.*)$/s;

interface Inner {
  words: Arg[];
  shell: Shell;
}

function withSplitString(args: Arg[]): Arg[] {
  const [option, text, ...rest] = args;
  return option === '-S' && text ? [...text.trim().split(/\s+/), ...rest] : args;
}

function behindWrapper({ program, args, shell }: Run, { valued, chdir, skips }: Wrapper): Inner[] {
  const options = new Options(program === 'env' ? withSplitString(args) : args, { valued, ordered: true });
  if (program === 'command' && options.has('-v -V')) return [];
  const words = options.operands.slice(skips);
  const assigned: [string, Arg][] = [];
  // `env -` is `env -i`, and a word that cannot be told is far more often a setting than the program.
  while (words.length > 0 && (words[0] === undefined || words[0] === '-' || ASSIGNMENT.test(words[0]))) {
    const [, name, value] = ASSIGNMENT.exec(words.shift() ?? '') ?? [];
    if (name) assigned.push([name, value]);
  }
  const cwd = chdir && options.has(chdir) ? located(options.value(chdir), shell.cwd) : shell.cwd;
  return [{ words, shell: { ...withVariables(shell, assigned), cwd } }];
}

function behindXargs({ args, shell, input }: Run): Inner[] {
  const valued = '-I -n -P -L -d -a -s -E --max-args --max-procs --delimiter --arg-file';
  const options = new Options(args, { valued, ordered: true });
  const placeholder = options.value('-I') ?? (options.has('-i --replace') ? '{}' : undefined);
  const items = input?.split(placeholder ? '\n' : /\s+/).filter(Boolean) ?? [undefined];
  if (!placeholder) return [{ words: [...options.operands, ...items], shell }];
  return items.map((item) => ({ words: filledIn(options.operands, placeholder, item), shell }));
}

function filledIn(words: Arg[], placeholder: string, item: Arg): Arg[] {
  return words.map((word) => (word?.includes(placeholder) ? item && word.split(placeholder).join(item) : word));
}

/** With no test to narrow it, `find` reaches all that lies in its folders. */
function behindFind({ args, shell }: Run): Inner[] {
  const start = args.findIndex((arg) => arg !== undefined && /^[-!(]/.test(arg));
  const action = args.findIndex((arg) => arg === '-delete' || arg === '-exec');
  if (action === -1) return [];
  const tests = args.slice(start, action).join(' ');
  const isNarrowed = tests.replace(/-(min|max)depth \d+|-depth|-xdev|-type [fd]/g, '').trim() !== '';
  const found = isNarrowed ? [undefined] : start === 0 ? ['.'] : args.slice(0, start);
  const end = args.findIndex((arg, at) => at > action && (arg === ';' || arg === '+'));
  const command = args[action] === '-delete' ? ['rm', '-r', '{}'] : args.slice(action + 1, end);
  // Only for removal does a folder stand for the files in it.
  return found.map((item) => ({ words: filledIn(command, '{}', command[0] === 'rm' ? item : undefined), shell }));
}

/** The commands that a program such as `sudo` or `xargs` runs. Undefined for any other program. */
export function commandsBehind(run: Run): Inner[] | undefined {
  if (run.program === 'xargs') return behindXargs(run);
  if (run.program === 'find') return behindFind(run);
  const wrapper = WRAPPERS.get(run.program);
  return wrapper && behindWrapper(run, wrapper);
}

/** The script that a shell is given, by `-c` or on its input, and its `$1` and on. */
export function scriptBehind({ program, args, input }: Run): { script: Arg; parameters: Arg[] } | undefined {
  if (!/^(ba|da|z|k|a)?sh$/.test(program)) return undefined;
  const dashed = args.map((arg) => arg?.replace(/^\+(?=[a-zA-Z]+$)/, '-'));
  const options = new Options(dashed, { valued: '-o -O --rcfile --init-file', ordered: true });
  const { operands } = options;
  if (options.has('-n')) return undefined;
  if (options.has('-c')) return { script: operands[0], parameters: operands.slice(2) };
  return operands.length === 0 || options.has('-s') ? { script: input, parameters: operands } : undefined;
}
