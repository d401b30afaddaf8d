import { Command, CommanderError, type OptionValues } from 'commander';
import { upperFirst } from 'es-toolkit';
import { type ErrorReport, errnoOf, errorFrom, reportOf, SpinneyError } from '../base/errors.ts';
import { VERSION } from '../base/install.ts';
import { asksAboutCode } from '../protocol/describe/results.ts';
import type { Arguments, CommandSpec } from './command.ts';
import { COMMAND_GROUPS } from './commands/index.ts';
import { ui } from './commands/ui.ts';
import { COMPLETE } from './completion/shells.ts';
import { Invocation } from './invocation.ts';
import { noteFailure, printError, printJson } from './output.ts';
import { adviceOnAdopting } from './users-worktree.ts';

/** Two swapped letters count as two. */
const MAX_TYPOS = 2;

/** Commander suggests a command only where the program itself takes no operands. */
async function noSuchCommand(root: Command, typed: string): Promise<SpinneyError> {
  const { closest, distance } = await import('fastest-levenshtein');
  const names = root.commands.map((command) => command.name());
  const nearest = closest(typed, names);
  const isNear = distance(typed, nearest) <= Math.min(MAX_TYPOS, typed.length / 2);
  return usageError(root, `There is no command "${typed}".${isNear ? ` Did you mean "${nearest}"?` : ''}`);
}

/** Asks about other people's code, if there is a user at the terminal. Returns whether they agreed. */
async function askForTrust(invocation: Invocation, refusal: ErrorReport): Promise<boolean> {
  const { confirm } = await import('./ask.ts');
  const shown = refusal.details ?? [];
  if (!(await confirm([refusal.message, ...shown.map((line) => `    ${line}`), 'Trust it? [y/N]'].join('\n'))))
    return false;
  await invocation.call('trust', { shown }, { host: refusal.origin?.host });
  return true;
}

/** A command that is refused for want of trust has done nothing, so once the user agrees it is simply run again. */
async function runSpec(spec: CommandSpec, folder: string, args: Arguments<OptionValues>): Promise<void> {
  const invocation = new Invocation(folder, args.options.json ?? false);
  try {
    return await spec.run(invocation, args);
  } catch (error) {
    const refusal = reportOf(error);
    const advice = refusal.code === 'unknown-session' && (await adviceOnAdopting(invocation));
    if (advice) throw errorFrom({ ...refusal, hint: `${advice} ${refusal.hint}` });
    if (invocation.json || !asksAboutCode(refusal) || !(await askForTrust(invocation, refusal))) throw error;
  } finally {
    invocation.close();
  }
  return runSpec(spec, folder, args);
}

function usageError(command: Command, message: string): SpinneyError {
  const fullName = command.parent ? `spinney ${command.name()}` : 'spinney';
  return new SpinneyError('usage', message, `For how to use it, run: ${fullName} --help`);
}

function configure(command: Command, spec: CommandSpec, afterDashes?: string[]): void {
  command.description(spec.summary).option('-C <dir>', 'the project (default: the one around the current folder)');
  for (const option of spec.options ?? []) command.addOption(option);
  if (command.parent) command.option('--json', 'print the result as JSON');
  if (spec.takesProgram) command.usage(`${command.usage()} [-- COMMAND...]`);
  command
    .addHelpText('after', `\nExample:\n  ${spec.example}`)
    .allowExcessArguments(spec.takesProgram ?? false)
    .configureOutput({ outputError: () => {} })
    .exitOverride((error) => {
      const message = error.message.replace(/^error: /, '').replace(/\n/g, ' ');
      throw error.exitCode === 0 ? error : usageError(command, upperFirst(message));
    })
    .action(async () => {
      const program = spec.takesProgram && afterDashes?.length ? afterDashes : undefined;
      const operands = command.args.slice(0, command.args.length - (program?.length ?? 0));
      const extra = operands[command.registeredArguments.length];
      if (spec.takesProgram && extra !== undefined) {
        if (!command.parent) throw await noSuchCommand(command, extra);
        throw usageError(command, `Unexpected "${extra}". A program to run goes after "--".`);
      }
      const options = command.opts();
      await runSpec(spec, options.C ?? command.parent?.opts().C ?? '.', { operands, options, program });
    });
}

/** Commander's own takes no `--help`, and answers an unknown name with no word of what is wrong. */
function help(root: Command): CommandSpec {
  return {
    usage: 'help [command]',
    summary: 'show the help for a command',
    example: 'spinney help merge',
    async run(_, { operands: [name] }) {
      const command = name === undefined ? root : root.commands.find((each) => each.name() === name);
      if (!command) throw await noSuchCommand(root, name ?? '');
      command.outputHelp();
    },
  };
}

/** `program` is what followed `--`. */
export function commandTree(program?: string[]): Command {
  const root = new Command('spinney').version(VERSION).enablePositionalOptions();
  for (const [heading, specs] of Object.entries(COMMAND_GROUPS)) {
    root.commandsGroup(`${heading}:`);
    for (const spec of specs) configure(root.command(spec.usage), spec, program);
  }
  const helpSpec = help(root);
  configure(root.command(helpSpec.usage), helpSpec);
  // With their operands, the names would leave the summaries no room in 80 columns.
  root.helpCommand(false).configureHelp({ subcommandTerm: (command) => command.name() });
  configure(root, ui, program);
  // `spinney --prompt x new` would otherwise start a session without its prompt.
  root.hook('preSubcommand', (_, command) => {
    const misplaced = ui.options?.find((option) => root.getOptionValueSource(option.attributeName()) === 'cli');
    if (!misplaced) return;
    const message = `${misplaced.long} cannot come before "${command.name()}".`;
    throw new SpinneyError('usage', message, 'Put options after the command.');
  });
  return root;
}

export async function runProgram(args: string[]): Promise<void> {
  // As in `spinney capture x | head -1`.
  process.stdout.on('error', (error) => {
    if (errnoOf(error) !== 'EPIPE') throw error;
  });
  // Commander does not say which operands followed `--`.
  const at = args.indexOf('--');
  const [own, program] = at === -1 ? [args] : [args.slice(0, at), args.slice(at + 1)];
  const root = commandTree(program);
  try {
    if (args[0] === COMPLETE) await (await import('./completion/complete.ts')).complete(root, args.slice(1));
    else await root.parseAsync(args, { from: 'user' });
  } catch (thrown) {
    // Help and the version end this way too.
    if (thrown instanceof CommanderError) return;
    const error = reportOf(thrown);
    if (!own.includes('--json')) return printError(error);
    noteFailure(error);
    printJson({ error });
  }
}
