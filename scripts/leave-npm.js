import { delimiter } from 'node:path';

/**
 * Undoes what `npm run` did to this process. Panes inherit our environment, and with npm's variables in it an
 * agent's own npm commands would act on Spinney's package.
 */
export function leaveNpm() {
  const { env } = process;
  if (env.INIT_CWD) process.chdir(env.INIT_CWD);
  const path = (env.PATH ?? '').split(delimiter);
  const lastAdded = path.findLastIndex((folder) => folder.endsWith('node-gyp-bin'));
  env.PATH = path.slice(lastAdded + 1).join(delimiter);
  for (const name of Object.keys(env)) {
    if (name.startsWith('npm_') || ['INIT_CWD', 'NODE', 'COLOR'].includes(name)) delete env[name];
  }
}
