import { basename } from 'node:path';
import type { TracedCommand } from './git-trace.ts';

// Which keys of the shared config a git command has written.

const OTHER_SCOPE = /^--(global|system|worktree|blob)/;
const TAKES_A_VALUE = /^(-t|-f|--type|--file|--default|--comment|--value)$/;
const CHANGES_SPELLING = /^(-t|--type|--bool|--int|--path|--expiry-date)/;
/** Written with or without dashes. */
const ACTION = /^(?:--)?(set|add|replace-all|unset(?:-all)?|(?:remove|rename)-section|get.*|list|edit)$/;
/** What other commands are told when they write the section of their own name. */
const WRITING_VERB = /^(add|set-.*|remove|rm|rename|(--|de)?init|sync|register|start)$/;
const TRACKING = /^branch\..*\.(remote|pushremote|merge)$/;
const SECTION_OF: Record<string, string> = {
  remote: 'remote',
  submodule: 'submodule',
  'submodule--helper': 'submodule',
  maintenance: 'maintenance',
};

interface ConfigWrite {
  action: string;
  /** A key and a value, or for a whole section its old and new names. */
  operands: string[];
  /** Git has stored the value as it was given. */
  isLiteral: boolean;
}

/** What a `git config` command did to the shared config, if anything. */
export function configWriteOf({ name, args, failed }: TracedCommand): ConfigWrite | undefined {
  if (name !== 'config' || failed) return undefined;
  const rest = [...args];
  let [action, isLiteral] = ['set', true];
  while (rest[0]?.startsWith('-') || ACTION.test(rest[0] ?? '')) {
    const [option = '', joined] = (rest.shift() ?? '').split(/=(.*)/s);
    const value = joined ?? (TAKES_A_VALUE.test(option) ? rest.shift() : undefined);
    if (OTHER_SCOPE.test(option) || (/^(-f|--file)$/.test(option) && basename(value ?? '') !== 'config'))
      return undefined;
    action = ACTION.exec(option)?.[1] ?? action;
    isLiteral &&= !CHANGES_SPELLING.test(option);
  }
  const isWrite = /^unset|section$/.test(action) || (/^(set|add|replace-all)$/.test(action) && rest.length > 1);
  return isWrite ? { action, operands: rest, isLiteral } : undefined;
}

export function isSameKey(one = '', other = ''): boolean {
  return one.toLowerCase() === other.toLowerCase();
}

/** Whether a command accounts for a key's going from its `old` values to its `fresh` ones. */
export function accountsFor(command: TracedCommand, key: string, old: string[], fresh: string[]): boolean {
  const { name, args } = command;
  const section = key.slice(0, key.lastIndexOf('.'));
  if (name !== 'config') {
    const own = SECTION_OF[name];
    if (!own || !args.some((word) => WRITING_VERB.test(word))) return false;
    if (own !== 'remote') return key.startsWith(`${own}.`);
    // Branches follow their remote when it is renamed or removed.
    if (TRACKING.test(key)) return old.length > 0 && !command.failed && /^(rename|remove|rm)$/.test(args[0] ?? '');
    return args.some((word) => section === `remote.${word}`);
  }
  const write = configWriteOf(command);
  if (!write) return false;
  const [first, value = ''] = write.operands;
  if (write.action.endsWith('section')) return write.operands.some((each) => isSameKey(each, section));
  if (write.action.startsWith('unset')) return isSameKey(first, key) && fresh.length < old.length;
  return isSameKey(first, key) && (write.isLiteral ? fresh.includes(value) : fresh.length > 0);
}
