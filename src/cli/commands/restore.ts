import { isAbsolute, join, relative } from 'node:path';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import { isWithin, withoutSlash } from '../../base/files.ts';
import { describeRebuild } from '../../protocol/describe/checkpoints.ts';
import { hostOf } from '../../protocol/host-names.ts';
import { type CommandSpec, hostOption, type OnHost, option, parseWholeNumber } from '../command.ts';
import type { Invocation } from '../invocation.ts';
import { noteMainCheckout } from '../users-worktree.ts';
import { howToResume } from './resume.ts';

async function listBackups(invocation: Invocation, host?: string): Promise<void> {
  const result = await invocation.call('backups', {}, { host });
  const rows = result.files.flatMap(({ path, versions, isMissing }) => {
    const file = isMissing ? `${path} (deleted)` : path;
    return versions.map((time, index) => [file, `${index + 1}`, new Date(time).toLocaleString()]);
  });
  invocation.reportTable(result, ['FILE', 'BACK', 'SAVED'], rows, 'There are no earlier versions.');
}

/** A folder has them if files are missing from it. */
async function hasBackups(invocation: Invocation, path: string, host?: string): Promise<boolean> {
  const { files } = await invocation.call('backups', {}, { host });
  return files.some((file) => file.path === path || (file.isMissing && isWithin(file.path, path)));
}

async function rebuild(invocation: Invocation, session: string, host?: string): Promise<void> {
  const result = await invocation.call('rebuild', { session }, { host }).catch((error: unknown) => {
    if (reportOf(error).code !== 'unknown-session' || hostOf(session)) throw error;
    const [there, flag] = host ? [` on ${host}`, ` --host ${host}`] : ['', ''];
    const message = `Spinney has no earlier version of ${session}${there}, and no session of that name.`;
    throw new SpinneyError('no-backup', message, `List them with "spinney restore${flag}" and "spinney ls${flag}".`);
  });
  invocation.report(result, describeRebuild(result), ...howToResume(result));
}

export const restore: CommandSpec<OnHost & { back?: number }> = {
  usage: 'restore [name|path]',
  summary: 'rebuild a deleted worktree, or list or restore earlier versions of linked files',
  example: 'spinney restore fix-login',
  options: [
    option('--back <n>', 'for a file, go this many versions back (default: 1)', parseWholeNumber),
    hostOption(),
  ],
  async run(invocation, { operands: [given], options: { back, host } }) {
    if (given === undefined) return listBackups(invocation, host);
    const { project, subfolder } = await invocation.locate();
    const path = withoutSlash(isAbsolute(given) ? relative(project.root, given) : join(subfolder, given));
    if (back === undefined && !(await hasBackups(invocation, path, host))) return rebuild(invocation, given, host);
    if (!host)
      await noteMainCheckout(invocation, (root) => `This restores files in ${root}, and not in this worktree.`);
    const result = await invocation.call('restore', { path, back }, { host });
    invocation.report(result, ...result.restored.map((each) => `Restored ${each}`));
  },
};
