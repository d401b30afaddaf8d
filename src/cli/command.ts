import { InvalidArgumentError, Option, type OptionValues } from 'commander';
import type { Invocation } from './invocation.ts';

export interface Arguments<Options> {
  operands: string[];
  options: Options;
  /** What followed `--`, for commands that run a program. */
  program?: string[];
}

/** All there is to a command. */
export interface CommandSpec<Options = OptionValues> {
  /** Its name and operands, as in `fork <name> [new]`. */
  usage: string;
  summary: string;
  example: string;
  options?: Option[];
  takesProgram?: boolean;
  run(invocation: Invocation, args: Arguments<Options>): Promise<void>;
}

export interface OnHost {
  host?: string;
}

export function option<T>(flags: string, description: string, parse?: (text: string, before: T) => T): Option {
  const made = new Option(flags, description);
  return parse ? made.argParser(parse) : made;
}

export function hostOption(description = 'act on this host instead of the local machine'): Option {
  return option('--host <host>', description);
}

/** The two ways to name a point in a session's past. `lead` begins their descriptions, as in "go to". */
export function pointOptions(lead: string): Option[] {
  return [
    option('--turn <n>', `${lead} the end of this turn, or with 0 the session's start`, parseWholeNumber),
    option('--checkpoint <id>', `${lead} this checkpoint, from "spinney checkpoints"`).conflicts('turn'),
  ];
}

export function parseWholeNumber(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number.');
}

export function parseSeconds(text: string): number {
  if (/^(\d+\.?\d*|\.\d+)$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a number of seconds.');
}

export function parseCount(text: string): number {
  if (parseWholeNumber(text) > 0) return Number(text);
  throw new InvalidArgumentError('It must be at least 1.');
}

export function parseTimeLimit(text: string): number {
  if (parseSeconds(text) > 0) return Number(text);
  throw new InvalidArgumentError('It must be more than 0 seconds.');
}
