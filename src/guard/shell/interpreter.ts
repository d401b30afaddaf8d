// Follows a script as the shell would run it, without running anything, and lists what it would do.
// Every branch is entered, whatever its condition.
import { basename, resolve } from 'node:path';
import {
  type AndOr,
  type Assignment,
  type Command,
  type For,
  forEachChild,
  type If,
  parse,
  type Redirection,
  type SyntaxNode,
} from 'unbash';
import { isFolder, realOrGiven } from '../disk.ts';
import { Options } from './options.ts';
import { outputOf } from './output.ts';
import {
  type Arg,
  allKnown,
  type Ending,
  located,
  merged,
  type Run,
  type Shell,
  type Step,
  withAll,
  withVariables,
} from './state.ts';
import { fieldsOfWord, type Scope, textOf, textOfParts } from './words.ts';
import { commandsBehind, scriptBehind } from './wrappers.ts';

/** Past this many commands a loop gets one more turn, with its variable unknown. */
const MAX_UNROLLED = 2000;
/** A script that would take too long to follow is an error at once, rather than at the hook's deadline. */
const MAX_COMMANDS = 50_000;

const MAKES_NO_FOLDER = /^(echo|printf|pwd|ls|cat|rm|test|\[|true|:|export|grep|head|tail|wc)$/;

function settled({ shell, failure }: Ending): Shell {
  return failure ?? shell;
}

function changeFolder({ program, args, shell }: Run, diskIsAsSeen: boolean): Ending {
  const options = new Options(args);
  const [given] = options.operands.length > 0 ? options.operands : [shell.variables.get('HOME')];
  const [top, ...below] = shell.stack;
  const target = program === 'popd' ? top : given === '-' ? shell.variables.get('OLDPWD') : given;
  const stack = { pushd: [shell.cwd, ...shell.stack], popd: below }[program] ?? shell.stack;
  const path = located(target, shell.cwd);
  // The shell folds `..` itself, and asks the file system only if that leads nowhere.
  const cwd = path && (options.has('-P') || !isFolder(resolve(path)) ? realOrGiven(path) : resolve(path));
  const fails = program === 'popd' ? shell.stack.length === 0 : cwd !== undefined && diskIsAsSeen && !isFolder(cwd);
  return {
    shell: withVariables({ ...shell, cwd, stack }, [['OLDPWD', shell.cwd]]),
    failure: fails ? shell : undefined,
  };
}

class Interpreter {
  readonly steps: Step[] = [];
  private commands = 0;
  /** No earlier command can have made a folder, so `cd` to a missing one fails. */
  private diskIsAsSeen = true;
  private readonly functionsEntered = new Set<SyntaxNode>();

  constructor(private readonly env: NodeJS.ProcessEnv) {}

  visit(node: SyntaxNode, shell: Shell, input?: Arg): Ending {
    switch (node.type) {
      case 'Script':
      case 'CompoundList':
        return node.commands.reduce<Ending>(
          (before, next, at) => {
            const ending = this.visit(next, settled(before), input);
            return at === 0 ? ending : { ...ending, output: undefined };
          },
          { shell },
        );
      case 'Statement': {
        const ending = this.visit(node.command, shell, input);
        return node.background ? { shell } : ending;
      }
      case 'AndOr':
        return this.andOr(node, shell, input);
      case 'Pipeline': {
        const [only, second] = node.commands;
        if (only && !second) return { shell: settled(this.visit(only, shell, input)) };
        return { shell, output: node.commands.reduce((piped, next) => this.visit(next, shell, piped).output, input) };
      }
      case 'Subshell':
        return { shell, output: this.visit(node.body, shell, input).output };
      case 'BraceGroup':
        return this.visit(node.body, shell, input);
      case 'Redirected':
        return this.visit(node.command, shell, this.redirect(node.redirects, shell, input));
      case 'Function':
        return { shell: { ...shell, functions: new Map([...shell.functions, [node.name.value, node.body]]) } };
      case 'If':
        return this.branch(node, shell);
      case 'Case':
        this.visit(node.word, shell);
        return { shell: node.items.map(({ body }) => settled(this.visit(body, shell))).reduce(merged, shell) };
      case 'For':
        return this.loop(node, shell);
      case 'While':
        return { shell: merged(shell, settled(this.visit(node.body, this.visit(node.clause, shell).shell))) };
      case 'Command':
        return this.command(node, shell, input);
      default:
        forEachChild(node, (child) => this.visit(child, shell));
        return { shell };
    }
  }

  private scope(shell: Shell): Scope {
    return { shell, substitute: (node) => this.visit(node, shell).output };
  }

  private andOr({ commands, operators }: AndOr, shell: Shell, input: Arg): Ending {
    let ending: Ending = { shell };
    let before = shell;
    for (const [at, command] of commands.entries()) {
      if (operators[at - 1] === '||') {
        const fallback = this.visit(command, ending.failure ?? before, input);
        if (ending.failure) ending = fallback.exits ? { shell: ending.shell } : fallback;
      } else {
        before = ending.shell;
        const next = this.visit(command, before, input);
        ending = { ...next, failure: ending.failure ?? next.failure };
      }
    }
    return ending;
  }

  private branch(node: If, shell: Shell): Ending {
    const taken = [node, ...node.elif].map(({ clause, then }) => this.visit(then, this.visit(clause, shell).shell));
    return { shell: [...taken, node.else ? this.visit(node.else, shell) : { shell }].map(settled).reduce(merged) };
  }

  private loop({ name, wordlist, body }: For, start: Shell): Ending {
    let shell = start;
    for (const item of wordlist?.flatMap((word) => fieldsOfWord(word, this.scope(start))) ?? start.parameters) {
      const isLast = this.commands > MAX_UNROLLED;
      shell = settled(this.visit(body, withVariables(shell, [[name.value, isLast ? undefined : item]])));
      if (isLast) break;
    }
    return { shell };
  }

  /** Returns what the command gets on its input. */
  private redirect(redirections: readonly Redirection[], shell: Shell, piped: Arg): Arg {
    const scope = this.scope(shell);
    let input = piped;
    for (const each of redirections) {
      if (each.type === 'HereDoc') {
        input = each.body.parts ? textOfParts(each.body.parts, scope) : each.body.text;
      } else if (each.type === 'HereString') {
        input = each.target && textOf(each.target, scope);
      } else {
        const [path] = each.target ? fieldsOfWord(each.target, scope) : [];
        const isDescriptor = each.operator.endsWith('&') && /^\d*-?$/.test(path ?? '');
        if (!isDescriptor) this.steps.push({ kind: each.operator === '<' ? 'read' : 'write', path, shell });
        if (each.operator === '<') input = path === '/dev/null' ? '' : undefined;
      }
    }
    return input;
  }

  private assign(shell: Shell, { name, value, append, index }: Assignment): Shell {
    const text = value.type === 'Word' ? textOf(value, this.scope(shell)) : this.visit(value, shell).output;
    return withVariables(shell, [[name, append || index ? undefined : text]]);
  }

  private command({ name, prefix, args, redirects }: Command, shell: Shell, piped: Arg): Ending {
    const all = [...prefix, ...(name ? [name] : []), ...args];
    const words = all.filter((each) => each.type === 'Word').flatMap((word) => fieldsOfWord(word, this.scope(shell)));
    const assignments = all.filter((each) => each.type === 'Assignment');
    const assigned = assignments.reduce((before, each) => this.assign(before, each), shell);
    const input = this.redirect(redirects, shell, piped);
    // Only `export` and its like have assignments among their arguments.
    if (!name || args.some(({ type }) => type === 'Assignment')) return { shell: assigned };
    const ending = this.call(words, assigned, input);
    // Those before a program's name last only as long as it does.
    return assigned === shell ? ending : { ...ending, shell: { ...ending.shell, variables: shell.variables } };
  }

  private call([name, ...args]: Arg[], shell: Shell, input: Arg): Ending {
    if (++this.commands > MAX_COMMANDS) throw new Error('the command is too long to follow; split it up');
    const body = name === undefined ? undefined : shell.functions.get(name);
    if (!body || this.functionsEntered.has(body))
      return this.execute({ program: basename(name ?? ''), args, shell, input });
    this.functionsEntered.add(body);
    const after = settled(this.visit(body, { ...shell, parameters: args }, input));
    this.functionsEntered.delete(body);
    return { shell: { ...after, parameters: shell.parameters } };
  }

  private execute(run: Run): Ending {
    const { program, args, shell, input } = run;
    if (program === 'cd' || program === 'pushd' || program === 'popd') return changeFolder(run, this.diskIsAsSeen);
    if (program === 'false') return { shell, failure: shell };
    if (program === 'exit' || program === 'return') return { shell, exits: true };
    if (program === 'read') return { shell: withAll(shell, args, undefined) };
    if (program === 'unset') return { shell: withAll(shell, args, '') };
    if (program === 'shift') return { shell: { ...shell, parameters: shell.parameters.slice(Number(args[0] ?? 1)) } };
    if (program === 'set') return { shell: args[0] === '--' ? { ...shell, parameters: args.slice(1) } : shell };
    if (program === 'eval' && allKnown(args)) return this.visit(parse(args.join(' ')), shell, input);
    if (program === 'trap') {
      // It runs later, in a folder that cannot be told from here.
      this.visit(parse(args[0] ?? ''), { ...shell, cwd: undefined });
      return { shell };
    }
    const inner = commandsBehind(run)?.map((each) => this.call(each.words, each.shell, input));
    if (inner) return (/^(command|builtin)$/.test(program) && inner[0]) || { shell };
    const { script, parameters = [] } = scriptBehind(run) ?? {};
    if (script !== undefined) return { shell, output: this.visit(parse(script), { ...shell, parameters }).output };
    this.steps.push({ kind: 'run', ...run });
    this.diskIsAsSeen &&= MAKES_NO_FOLDER.test(program);
    return { shell, output: outputOf(run, this.env) };
  }
}

/** Of a script with a syntax error, as much as the parser recovers, since the shell runs the lines before it. */
export function stepsOf(script: string, shell: Shell, env: NodeJS.ProcessEnv): Step[] {
  const interpreter = new Interpreter(env);
  interpreter.visit(parse(script), shell);
  return interpreter.steps;
}
