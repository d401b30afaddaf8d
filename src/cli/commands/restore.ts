import { isAbsolute, join, relative } from 'node:path';
import { Option } from 'commander';
import { withoutSlash } from '../../base/files.ts';
import { type CommandSpec, hostOption, type OnHost, parseWholeNumber } from '../command.ts';
import { formatTable } from '../output.ts';

export const restore: CommandSpec<OnHost & { back?: number }> = {
  usage: 'restore [path]',
  summary: 'list or restore earlier versions of linked files, such as CLAUDE.md',
  example: 'spinney restore CLAUDE.md',
  options: [
    new Option('--back <n>', 'go this many versions back (default: 1)').argParser(parseWholeNumber),
    hostOption(),
  ],
  async run(invocation, { operands: [given], options: { back, host } }) {
    if (given === undefined) {
      const result = await invocation.call('backups', {}, { host });
      const rows = result.files.flatMap(({ path, versions, isMissing }) =>
        versions.map((time, index) => [
          isMissing ? `${path} (deleted)` : path,
          `${index + 1}`,
          new Date(time).toLocaleString(),
        ]),
      );
      const lines =
        rows.length > 0 ? formatTable([['FILE', 'BACK', 'SAVED'], ...rows]) : ['There are no earlier versions.'];
      return invocation.report(result, ...lines);
    }
    const { project, subfolder } = await invocation.locate();
    const path = withoutSlash(isAbsolute(given) ? relative(project.root, given) : join(subfolder, given));
    const result = await invocation.call('restore', { path, back }, { host });
    invocation.report(result, ...result.restored.map((each) => `Restored ${each}`));
  },
};
