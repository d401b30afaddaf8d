import type { Argument, Command, Option } from 'commander';

/** What must be looked up. */
export type Source = 'sessions' | 'agents' | 'refs' | 'branches' | 'hosts' | 'files' | 'folders';

export interface Candidate {
  word: string;
  about?: string;
}

/** What may come at the cursor. */
export interface Expectation {
  wants: Source | Candidate[];
  /** What comes before the value in the same word, as in `--agent=`. */
  lead?: string;
  /** Names that the command has been given already. */
  given?: string[];
  /** The value of `-C`, as it was typed. */
  folder?: string;
}

/** By the word in a command's usage, as in `--from <ref>`. */
const SOURCES: Record<string, Source> = {
  name: 'sessions',
  session: 'sessions',
  agent: 'agents',
  ref: 'refs',
  branch: 'branches',
  host: 'hosts',
  file: 'files',
  path: 'files',
  dir: 'folders',
};

function valuesFor(placeholder: string, choices?: string[]): Expectation['wants'] {
  const listed = choices ?? (placeholder.includes('|') ? placeholder.split('|') : undefined);
  return listed?.map((word) => ({ word })) ?? SOURCES[placeholder] ?? [];
}

function valuesOf({ flags, long, argChoices }: Option): Expectation['wants'] {
  return long === '--name' ? [] : valuesFor(/[<[](\w*)/.exec(flags)?.[1] ?? '', argChoices);
}

function operandsOf(command: Command, argument: Argument, before: string[]): Expectation['wants'] {
  // These names are not those of sessions that exist.
  if (command.name() === 'new') return [];
  if (command.name() === 'host' && before.length > 0) return ['rm', 'check'].includes(before.join(' ')) ? 'hosts' : [];
  return valuesFor(argument.name(), argument.argChoices);
}

function commandsOf(command: Command): Candidate[] {
  const commands = command.createHelp().visibleCommands(command);
  return commands.map((each) => ({ word: each.name(), about: each.description() }));
}

function flagsOf(command: Command): Candidate[] {
  const options = command.createHelp().visibleOptions(command);
  return options.map(({ long, short, description }) => ({ word: long ?? short ?? '', about: description }));
}

/** The option that a word names, and the part of the word before its value, if that is in it too. */
function optionIn({ options }: Command, word: string): { option?: Option; lead?: string } {
  const [flag = ''] = /^--[^=]*|^-./.exec(word) ?? [];
  const option = options.find(({ long, short }) => flag === long || flag === short);
  if (!option || option.isBoolean() || option.negate) return {};
  return flag === word ? { option } : { option, lead: flag === option.long ? `${flag}=` : flag };
}

/** `words` follow the program's name. The last is the one being typed, and may be empty. */
export function expectationAt(root: Command, words: string[]): Expectation {
  const typed = words.at(-1) ?? '';
  const operands: string[] = [];
  let command = root;
  let folder: string | undefined;
  /** An option whose value is the next word. */
  let pending: Option | undefined;
  let isAfterDashes = false;
  const takes = (word: string): boolean => pending !== undefined && (pending.required || !word.startsWith('-'));

  for (const word of words.slice(0, -1)) {
    const subcommand = command.commands.find((each) => each.name() === word);
    if (takes(word)) {
      if (pending?.short === '-C') folder = word;
      pending = undefined;
    } else if (word.startsWith('-') && !isAfterDashes) {
      const { option, lead } = optionIn(command, word);
      if (lead === '-C') folder = word.slice(lead.length);
      pending = lead ? undefined : option;
      isAfterDashes = word === '--';
    } else if (subcommand && operands.length === 0 && !isAfterDashes) {
      command = subcommand;
    } else {
      operands.push(word);
    }
  }

  if (pending && takes(typed)) return { folder, wants: valuesOf(pending) };
  if (isAfterDashes && command.usage().includes('COMMAND')) return { wants: 'files' };
  if (typed.startsWith('-') && !isAfterDashes) {
    const { option, lead } = optionIn(command, typed);
    return option && lead ? { folder, lead, wants: valuesOf(option) } : { wants: flagsOf(command) };
  }
  if (command === root || command.name() === 'help') return { wants: operands.length === 0 ? commandsOf(root) : [] };
  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[operands.length] ?? (last?.variadic ? last : undefined);
  return { folder, given: operands, wants: argument ? operandsOf(command, argument, operands) : [] };
}
