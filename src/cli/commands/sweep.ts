import { Option } from 'commander';
import type { CommandSpec } from '../command.ts';

function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power > 1 ? 1 : 0)} ${['B', 'KB', 'MB', 'GB'][power]}`;
}

export const sweep: CommandSpec<{ dryRun?: boolean }> = {
  usage: 'sweep',
  summary: 'remove ended worktrees that hold no work, and expired trash',
  example: 'spinney sweep --dry-run',
  options: [new Option('--dry-run', 'only say what would go')],
  async run(invocation, { options: { dryRun } }) {
    const result = await (await invocation.connect()).call('sweep', { dryRun });
    if (result.items.length === 0) return invocation.report(result, 'There is nothing to sweep.');
    const { formatTable } = await import('../table.ts');
    const went = dryRun ? 'would remove' : 'removed';
    const rows = result.items.map(({ name, removed, bytes, reason }) => [
      removed ? went : 'kept',
      name,
      formatBytes(bytes),
      reason,
    ]);
    invocation.report(result, ...formatTable(rows));
  },
};
