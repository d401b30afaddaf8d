import { Options } from '../options.ts';
import type { GitCall } from './call.ts';

/** Branches, remotes and settings are shared, whichever checkout git runs in: see judge-repository.ts. */
const CHANGING = new Set(
  `add am checkout checkout-index cherry-pick clean commit filter-branch merge mv pull read-tree rebase reset restore
  revert rm stage switch update-index update-ref`.split(/\s+/),
);
/** For these, `-n` is short for `--dry-run`. */
const HAS_DRY_RUN = new Set(['add', 'clean', 'mv', 'rm']);

export function stashVerb({ args }: GitCall): string | undefined {
  return args.length === 0 || args[0]?.startsWith('-') ? 'push' : args[0];
}

export function asksForHelp({ args: [first] }: GitCall): boolean {
  return first === '-h' || first === '--help';
}

export function changesStash(call: GitCall): boolean {
  if (call.subcommand !== 'stash' || asksForHelp(call)) return false;
  return /^(push|save|pop|drop|clear|store|branch)$/.test(stashVerb(call) ?? '');
}

/** Whether it changes the files, the index or the HEAD of the checkout that it runs in. */
export function changesCheckout(call: GitCall): boolean {
  const { subcommand = '', args } = call;
  const options = new Options(args, { valued: '-m --message -e --exclude' });
  const [verb = ''] = options.operands;
  switch (subcommand) {
    case 'stash':
      return !/^(list|show|create)$/.test(stashVerb(call) ?? '');
    case 'apply':
      return options.has('--apply') || !options.has('--check --stat --numstat --summary');
    case 'bisect':
    case 'sparse-checkout':
    case 'submodule':
      return !/^(|log|view|visualize|list|status|summary|foreach)$/.test(verb);
    case 'symbolic-ref':
      return options.operands.length > 1;
    default:
      return (
        CHANGING.has(subcommand) && !args.includes('--dry-run') && !(HAS_DRY_RUN.has(subcommand) && options.has('-n'))
      );
  }
}
