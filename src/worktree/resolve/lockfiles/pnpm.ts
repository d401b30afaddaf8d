import { mapValues } from 'es-toolkit';
import { parse, stringify } from 'yaml';
import { type Manager, mergeData, mergeTables, type Table, tableOf } from './manager.ts';
import { NO_PROJECT_CODE } from './npm.ts';

function read(text: string): Table {
  return tableOf(parse(text, { uniqueKeys: false }));
}

/** The settings with which pnpm would fetch a program and run it. */
const FETCHES_CODE = ['configDependencies', 'useNodeVersion', 'managePackageManagerVersions'];

export const PNPM: Manager = {
  program: 'pnpm',
  manifests: ['package.json', 'pnpm-workspace.yaml'],
  configs: {
    '.npmrc': (text) => text.replace(/^\s*use-node-version\b.*/gm, ''),
    'pnpm-workspace.yaml': (text) =>
      stringify(Object.fromEntries(Object.entries(read(text)).filter(([key]) => !FETCHES_CODE.includes(key)))),
  },
  read(text) {
    const { lockfileVersion, packages, pnpmfileChecksum } = read(text);
    if (pnpmfileChecksum) throw new Error("it depends on the project's .pnpmfile.cjs, which is not run");
    const pins = Object.entries(tableOf(packages)).map(([key, entry]) => {
      const [, name = key, version = ''] = /^\/?(.[^@]*)@([^(]*)/.exec(key) ?? [];
      const { integrity, commit } = tableOf(tableOf(entry).resolution);
      return { name, version, source: String(integrity ?? commit) };
    });
    // The project's own folders are listed too.
    return { format: String(lockfileVersion), pins: pins.filter(({ source }) => source !== 'undefined') };
  },
  drafts(texts) {
    const merged = mergeTables(mapValues(texts, read), (values, key) =>
      key === 'packages' || key === 'snapshots' ? mergeTables(values) : mergeData(values),
    );
    return [JSON.stringify(merged)];
  },
  commands(files) {
    const resolves = ['--lockfile-only', '--no-frozen-lockfile', '--no-prefer-frozen-lockfile', '--prefer-offline'];
    const alone = files.includes('pnpm-workspace.yaml') ? [] : ['--ignore-workspace'];
    return [['install', ...resolves, ...alone, '--ignore-scripts', '--ignore-pnpmfile']];
  },
  variables: { ...NO_PROJECT_CODE, npm_config_manage_package_manager_versions: 'false' },
};
