import { join, resolve } from 'node:path';
import { isWithin } from '../../base/files.ts';
import { writeInFolder } from '../../base/state-file.ts';
import { expandPath } from '../../base/user-folders.ts';
import { listOption, takeOption } from '../arguments.ts';
import type { LaunchContext, PreparedLaunch } from '../profile.ts';
import { valueIn } from '../settings.ts';
import { type ClaudeSettings, givenSettings, isSandboxed } from './settings.ts';

const ACCEPT_EDITS = '--permission-mode=acceptEdits';
const CHOOSES_MODE = /^--(permission-|dangerously-skip-permissions)/;
const EDIT_RULE = /(^|[\s,])(Edit|Write)($|[\s,(])/;

/** The shell commands that the mode would let through along with edits, each with the uses that change a file. */
const FILE_COMMANDS: Record<string, string[]> = {
  ...Object.fromEntries(['mkdir', 'touch', 'rm', 'rmdir', 'mv', 'cp'].map((name) => [name, [`${name} *`]])),
  sed: ['sed -i*', 'sed * -i*', 'sed *--in-place*'],
};

function allowRules({ usersArgs }: LaunchContext, layers: ClaudeSettings[]): string[] {
  const given = listOption(usersArgs, '--allowedTools', '--allowed-tools');
  return [...given, ...layers.flatMap(({ permissions }) => permissions?.allow ?? [])];
}

/** The user has chosen a mode, or which files it may edit. */
function hasDecided(context: LaunchContext, layers: ClaudeSettings[]): boolean {
  return (
    context.usersArgs.some((arg) => CHOOSES_MODE.test(arg)) ||
    layers.some(({ permissions }) => permissions?.defaultMode) ||
    allowRules(context, layers).some((rule) => EDIT_RULE.test(rule))
  );
}

/** Rules that take back what the mode allows beyond edits in the worktree. One would override an allowance of the user's. */
function beyondEdits(context: LaunchContext, layers: ClaudeSettings[]): string[] {
  const { usersArgs, cwd, env } = context;
  const rules = allowRules(context, layers);
  const runsAnything =
    isSandboxed(layers) && valueIn(layers, ({ sandbox }) => sandbox?.autoAllowBashIfSandboxed) !== false;
  const isAllowed = (name: string): boolean =>
    runsAnything || rules.some((rule) => new RegExp(`\\bBash($|[\\s,]|\\((\\*|${name}\\b))`).test(rule));
  const commands = Object.entries(FILE_COMMANDS).flatMap(([name, uses]) => (isAllowed(name) ? [] : uses));
  const folders = [
    ...listOption(usersArgs, '--add-dir'),
    ...layers.flatMap(({ permissions }) => permissions?.additionalDirectories ?? []),
  ]
    .map((folder) => resolve(cwd, expandPath(folder, env) ?? folder))
    .filter((folder) => !isWithin(cwd, folder) && !isWithin(folder, context.isolation?.worktree ?? cwd));
  return [...commands.map((use) => `Bash(${use})`), ...folders.map((folder) => `Edit(/${folder}/**)`)];
}

/** Its sandbox opens all of the shared git folder but the hooks, the config and other worktrees, so our state too. */
async function closedToSandbox({ isolation }: LaunchContext, layers: ClaudeSettings[]): Promise<string[]> {
  const access = isSandboxed(layers) ? await isolation?.gitAccess?.() : undefined;
  // It cannot open a folder inside one that we close.
  return access?.readOnly.filter((path) => !access.writable.some((folder) => isWithin(folder, path))) ?? [];
}

/** A second `--settings` replaces the first, so the user's and ours go as one. */
async function withSettings(context: LaunchContext, ask: string[], denyWrite: string[]): Promise<string[]> {
  const given = ask.length + denyWrite.length > 0 && (await givenSettings(context));
  if (!given) return context.args;
  const { permissions, sandbox } = given;
  const filesystem = { ...sandbox?.filesystem, denyWrite: [...(sandbox?.filesystem?.denyWrite ?? []), ...denyWrite] };
  const settings: ClaudeSettings = {
    ...given,
    permissions: { ...permissions, ask: [...(permissions?.ask ?? []), ...ask] },
    sandbox: { ...sandbox, filesystem },
  };
  const file = join(context.folder, 'claude-settings.json');
  await writeInFolder(file, JSON.stringify(settings));
  return ['--settings', file, ...takeOption(context.args, '--settings').rest];
}

/** The user's arguments, with leave for a task to edit its worktree, and with what the sandbox must keep closed. */
export async function withPermissions(
  context: LaunchContext,
  layers: ClaudeSettings[],
  isGuarded: boolean,
): Promise<Pick<PreparedLaunch, 'args' | 'toEdit'>> {
  const cannotEdit = context.isHeadless && !hasDecided(context, layers);
  const grants = cannotEdit && context.isOwnTask && isGuarded;
  const args = await withSettings(
    context,
    grants ? beyondEdits(context, layers) : [],
    await closedToSandbox(context, layers),
  );
  return grants ? { args: [ACCEPT_EDITS, ...args] } : { args, toEdit: cannotEdit ? ACCEPT_EDITS : undefined };
}
