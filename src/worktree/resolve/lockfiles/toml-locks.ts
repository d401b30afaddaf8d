// Cargo's and uv's lockfiles, which both are a list of [[package]] tables.

import { isPlainObject, keyBy, mapValues, omit, pick } from 'es-toolkit';
import { parse, stringify } from 'smol-toml';
import type { Sides } from '../sides.ts';
import { emptied, type Manager, mergeData, mergeTables, type Table, tableOf } from './manager.ts';

interface Package extends Table {
  name: string;
  version?: string;
}

function packagesIn(text: string): Package[] {
  return (parse(text).package ?? []) as Package[];
}

/** First without the packages that a side has dropped, lest the tool go back to one. Then with, in case one is needed. */
function draftsOf(texts: Sides, prepare: (packages: Package[]) => Package[]): string[] {
  const top = tableOf(mergeData(mapValues(texts, (text) => omit(parse(text), ['package']))));
  const sides = mapValues(texts, (text) =>
    keyBy(prepare(packagesIn(text)), ({ name, version, source }) => JSON.stringify([name, version, source])),
  );
  const all = Object.entries(mergeTables<Package>(sides));
  const kept = all.filter(([key]) => !(key in sides.base) || (key in sides.ours && key in sides.theirs));
  return [kept, all].map((entries) => stringify({ ...top, package: entries.map(([, entry]) => entry) }));
}

/** A dependency has its version only if the lockfile has two of that name, as it may after the merge. */
function withFullNames(packages: Package[]): Package[] {
  const versions = new Map(packages.map(({ name, version }) => [name, version]));
  return packages.map((entry) => ({
    ...entry,
    dependencies: ((entry.dependencies ?? []) as string[]).map((name) =>
      versions.has(name) ? `${name} ${versions.get(name)}` : name,
    ),
  }));
}

/** Only where packages come from. The rest can name programs, as can a credential provider that is not built in. */
function onlySources(text: string): string {
  const withoutPrograms = (table: Table): Table =>
    Object.fromEntries(
      Object.entries(table)
        .filter(([key, value]) => !key.includes('credential-provider') || /^cargo:[a-z]+$/.test(String(value)))
        .map(([key, value]) => [key, isPlainObject(value) ? withoutPrograms(value) : value]),
    );
  return stringify(
    withoutPrograms(pick(parse(text), ['source', 'registry', 'registries', 'patch', 'resolver', 'net'])),
  );
}

/** A toolchain may be given as a folder of programs. */
function onlyChannel(text: string): string {
  const channel = text.includes('[') ? tableOf(parse(text).toolchain).channel : text.trim();
  return stringify({ toolchain: /^\w[\w.-]*$/.test(String(channel ?? '')) ? { channel } : { components: [] } });
}

export const CARGO: Manager = {
  program: 'cargo',
  manifests: ['Cargo.toml'],
  configs: {
    '.cargo/config.toml': onlySources,
    '.cargo/config': onlySources,
    'rust-toolchain.toml': onlyChannel,
    'rust-toolchain': onlyChannel,
  },
  read: (text) => ({
    format: String(parse(text).version),
    pins: packagesIn(text).flatMap(({ name, version = '', source, checksum }) =>
      source ? { name, version, source: String(checksum ?? source) } : [],
    ),
  }),
  drafts: (texts) => draftsOf(texts, withFullNames),
  commands: () => [
    ['update', '--workspace', '--offline'],
    ['update', '--workspace'],
  ],
  variables: {},
};

function isFetched({ source }: Package): boolean {
  return ['registry', 'git', 'url'].some((kind) => kind in tableOf(source));
}

/** uv refuses a lockfile whose packages do not fit together, but takes the versions in any other as its first choice. */
function onlyVersions(packages: Package[]): Package[] {
  const edges = ['dependencies', 'optional-dependencies', 'dev-dependencies', 'metadata'];
  return packages.filter(isFetched).map((entry) => omit(entry, edges) as Package);
}

/** With these settings, uv builds a package in spite of `--no-build`. */
function withoutBuilds(settings: unknown): Table {
  return omit(tableOf(settings), ['no-binary', 'no-binary-package', 'extra-build-dependencies']);
}

/** uv also builds a workspace's own members in spite of it, if their metadata is dynamic. */
function withoutBackend(text: string): string {
  const project: Table = parse(text);
  const tool = tableOf(project.tool);
  if (project['build-system']) project['build-system'] = { requires: [], 'build-backend': 'spinney_runs_no_build' };
  if (tool.uv) tool.uv = withoutBuilds(tool.uv);
  return stringify(project);
}

const UV_LOCK = ['lock', '--no-build', '--no-python-downloads'];

export const UV: Manager = {
  program: 'uv',
  manifests: ['pyproject.toml'],
  configs: {
    'uv.toml': (text) => stringify(withoutBuilds(parse(text))),
    'pyproject.toml': withoutBackend,
    'setup.py': emptied,
    'setup.cfg': emptied,
    // These may name a program, and a lockfile is the same for every Python.
    '.python-version': emptied,
    '.python-versions': emptied,
  },
  read(text) {
    const packages = packagesIn(text);
    const dynamic = packages.find(({ version }) => !version);
    if (dynamic) throw new Error(`only a build, which is not run, can tell the version of ${dynamic.name}`);
    const pins = packages
      .filter(isFetched)
      .map(({ name, version = '', source }) => ({ name, version, source: JSON.stringify(source) }));
    return { format: String(parse(text).version), pins };
  },
  drafts: (texts) => draftsOf(texts, onlyVersions),
  commands: () => [[...UV_LOCK, '--offline'], UV_LOCK],
  variables: { UV_FROZEN: '0', UV_LOCKED: '0', UV_PROJECT_ENVIRONMENT: '.venv' },
};
