import { isAbsolute, join, relative } from 'node:path';
import { withoutSlash } from '../../base/files.ts';
import { type CommandSpec, hostOption, type OnHost, option, parseWholeNumber } from '../command.ts';

export const restore: CommandSpec<OnHost & { back?: number }> = {
  usage: 'restore [path]',
  summary: 'list or restore earlier versions of linked files, such as CLAUDE.md',
  example: 'spinney restore CLAUDE.md',
  options: [option('--back <n>', 'go this many versions back (default: 1)', parseWholeNumber), hostOption()],
  async run(invocation, { operands: [given], options: { back, host } }) {
    if (given === undefined) {
      const result = await invocation.call('backups', {}, { host });
      const rows = result.files.flatMap(({ path, versions, isMissing }) => {
        const file = isMissing ? `${path} (deleted)` : path;
        return versions.map((time, index) => [file, `${index + 1}`, new Date(time).toLocaleString()]);
      });
      return invocation.reportTable(result, ['FILE', 'BACK', 'SAVED'], rows, 'There are no earlier versions.');
    }
    const { project, subfolder } = await invocation.locate();
    const path = withoutSlash(isAbsolute(given) ? relative(project.root, given) : join(subfolder, given));
    const result = await invocation.call('restore', { path, back }, { host });
    invocation.report(result, ...result.restored.map((each) => `Restored ${each}`));
  },
};
