import { fileURLToPath } from 'node:url';
import { version } from '../../package.json';

export const VERSION: string = version;

/** Every chunk of the bundle lies directly in dist/. Tests run this file where it is. */
export const PACKAGE_FOLDER = fileURLToPath(import.meta.url).replace(/\/(dist|src\/base)\/[^/]+$/, '');

export const SERVER_SCRIPT = `${PACKAGE_FOLDER}/dist/server.js`;
export const CLI_SCRIPT = `${PACKAGE_FOLDER}/dist/cli.js`;
export const GIT_SHIM_SCRIPT = `${PACKAGE_FOLDER}/bin/git-shim`;
export const ASKPASS_SCRIPT = `${PACKAGE_FOLDER}/bin/askpass`;
export const MOVE_GUARD_SCRIPT = `${PACKAGE_FOLDER}/bin/move-guard`;
