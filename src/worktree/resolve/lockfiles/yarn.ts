import { mapValues, omit } from 'es-toolkit';
import { parse, stringify } from 'yaml';
import { asItIs, emptied, type Lock, type Manager, mergeTables, tableOf } from './manager.ts';
import { NO_PROJECT_CODE } from './npm.ts';

const METADATA = '__metadata';

/** The indented lines that each pattern, such as `react@^19`, resolves to. Both formats have this shape. */
function entriesOf(text: string): Record<string, string> {
  const blocks = [...text.matchAll(/^(?:\? )?([^\s#].*?)\n?:\n((?: .*\n)+)/gm)];
  return Object.fromEntries(
    blocks.flatMap(([, patterns = '', body = '']) =>
      patterns.split(', ').map((pattern) => [pattern.replaceAll('"', ''), body]),
    ),
  );
}

function fieldOf(body: string | undefined, name: string): string | undefined {
  return new RegExp(`^(?:  |: )${name}:? "?([^"\\n]*)`, 'm').exec(body ?? '')?.[1];
}

function read(text: string): Lock {
  const { [METADATA]: metadata, ...entries } = entriesOf(text);
  const pins = Object.entries(entries)
    .map(([pattern, body]) => ({
      name: pattern.slice(0, pattern.indexOf('@', 1)),
      version: fieldOf(body, 'version') ?? '',
      source: fieldOf(body, 'resolution') ?? fieldOf(body, 'resolved'),
    }))
    .filter(({ source }) => source !== undefined && !/@(workspace|link|portal|file):/.test(source));
  return { format: [fieldOf(metadata, 'version'), fieldOf(metadata, 'cacheKey')].join(), pins };
}

function draftOf(entries: Record<string, string>): string {
  return Object.entries(entries)
    .map(([pattern, body]) => `${pattern === METADATA ? pattern : JSON.stringify(pattern)}:\n${body}`)
    .join('\n');
}

const VARIABLES = {
  ...NO_PROJECT_CODE,
  // A project may bring a Yarn of its own.
  YARN_IGNORE_PATH: '1',
  // Yarn builds a git dependency as soon as it has cloned it.
  GIT_ALLOW_PROTOCOL: 'none',
};

/** Yarn 1 leaves a lockfile as it is unless it has something to prune. */
const UNUSED = { 'unused@0.0.0-draft': '  version "0.0.0-draft"\n  resolved "unused"\n' };

export const YARN_CLASSIC: Manager = {
  program: 'yarn',
  manifests: ['package.json'],
  configs: {
    '.npmrc': asItIs,
    // A line that starts with dashes adds an option to the command.
    '.yarnrc': (text) => text.replace(/^\s*"?(--|yarn-path|script-shell).*/gm, ''),
    '.yarnrc.yml': emptied,
  },
  read,
  drafts: (texts) => [draftOf({ ...mergeTables(mapValues(texts, entriesOf)), ...UNUSED })],
  // It has no way to write only the lockfile.
  commands: () => [['install', '--ignore-scripts', '--ignore-engines', '--prefer-offline', '--non-interactive']],
  variables: { ...VARIABLES, YARN_SCRIPT_SHELL: 'false' },
  release: /^1\./,
};

export const YARN_BERRY: Manager = {
  program: 'yarn',
  manifests: ['package.json'],
  configs: {
    '.yarnrc.yml': (text) =>
      stringify(
        omit(tableOf(parse(text)), ['plugins', 'yarnPath', 'injectEnvironmentFiles', 'enableConstraintsChecks']),
      ),
  },
  read,
  drafts: (texts) => [draftOf(mergeTables(mapValues(texts, entriesOf)))],
  commands: () => [['install', '--mode=update-lockfile']],
  variables: {
    ...VARIABLES,
    YARN_ENABLE_SCRIPTS: 'false',
    YARN_ENABLE_IMMUTABLE_INSTALLS: 'false',
    YARN_ENABLE_TELEMETRY: 'false',
    // The settings of the plugins that were taken out are still there.
    YARN_ENABLE_STRICT_SETTINGS: 'false',
  },
  release: /^([3-9]|\d\d+)\./,
};

export function isBerry(text: string): boolean {
  return METADATA in entriesOf(text);
}
