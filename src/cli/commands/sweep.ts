import { qualify } from '../../protocol/host-names.ts';
import { type CommandSpec, hostOption, type OnHost, option } from '../command.ts';
import { formatTable } from '../output.ts';

function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power > 1 ? 1 : 0)} ${['B', 'KB', 'MB', 'GB'][power]}`;
}

export const sweep: CommandSpec<{ dryRun?: boolean } & OnHost> = {
  usage: 'sweep',
  summary: 'remove unused worktrees that hold no work, expired trash and spares',
  example: 'spinney sweep --dry-run',
  options: [option('--dry-run', 'list what would be removed, and change nothing'), hostOption()],
  async run(invocation, { options: { dryRun, host } }) {
    const result = await invocation.callUntilInterrupted('sweep', { dryRun }, { host });
    if (result.items.length === 0) return invocation.report(result, 'There is nothing to sweep.');
    const went = dryRun ? 'would remove' : 'removed';
    const rows = result.items.map(({ name, removed, bytes, reason }) => [
      removed ? went : 'kept',
      qualify(host, name),
      formatBytes(bytes),
      reason,
    ]);
    invocation.report(result, ...formatTable(rows));
  },
};
