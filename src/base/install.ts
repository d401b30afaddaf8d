import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { version } from '../../package.json';
import { unlessFailing } from './errors.ts';

export const VERSION: string = version;

/** Every chunk of the bundle lies directly in dist/. Tests run this file where it is. */
export const PACKAGE_FOLDER = fileURLToPath(import.meta.url).replace(/\/(dist|src\/base)\/[^/]+$/, '');

/** An earlier build starts a later one by these two names. */
export const SERVER_FILE = 'dist/server.js';
export const TERMINAL_SERVER_FILE = 'dist/terminal-server.js';

export const SERVER_SCRIPT = `${PACKAGE_FOLDER}/${SERVER_FILE}`;
export const CLI_SCRIPT = `${PACKAGE_FOLDER}/dist/cli.js`;
export const OPENCODE_PLUGIN = `${PACKAGE_FOLDER}/dist/opencode-plugin.mjs`;
export const GIT_SHIM_SCRIPT = `${PACKAGE_FOLDER}/bin/git-shim`;
export const ASKPASS_SCRIPT = `${PACKAGE_FOLDER}/bin/askpass`;
export const NPM_SCRIPT_SHELL = `${PACKAGE_FOLDER}/bin/npm-script-shell`;
export const MOVE_GUARD_SCRIPT = `${PACKAGE_FOLDER}/bin/move-guard`;

/** The build that is on disk now. Undefined in the middle of an upgrade. */
export function installedBuild(folder = PACKAGE_FOLDER): string | undefined {
  return unlessFailing(() => readFileSync(`${folder}/dist/build-id`, 'utf8'));
}

/** Set by scripts/build.js, so that a process keeps its own when its files are replaced. Tests import the source. */
declare const BUNDLED_BUILD: string | undefined;

/** The build that this process runs: the version, and a hash of the files. */
export const BUILD: string = typeof BUNDLED_BUILD === 'string' ? BUNDLED_BUILD : (installedBuild() ?? VERSION);

declare const BUNDLED_AT: string | undefined;

/** When it was built, in milliseconds. */
export const BUILT_AT = Number(
  typeof BUNDLED_AT === 'string' ? BUNDLED_AT : unlessFailing(() => readFileSync(`${PACKAGE_FOLDER}/dist/built-at`)),
);
