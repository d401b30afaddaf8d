// A bundle of its own, which is loaded when a diff is first shown. An upgrade may have replaced it by then, so only
// strings pass in and out.
import { posix } from 'node:path';
import { createContext, Script } from 'node:vm';
import core, { type Library } from '#highlight.js/core';
import { LANGUAGES } from './languages.ts';

/** A hundred times what a run of lines takes. The later limits are for a machine so busy that we hardly got to run. */
const TIME_LIMITS_MS = [250, 500, 1000, 2000];
const ENOUGH_CPU_MS = 125;

const BY_FILE = new Map(
  Object.entries(LANGUAGES).flatMap(([language, [, files]]) => files.split(' ').map((file) => [file, language])),
);

/** Only a script can be given a time limit, which also stops a regular expression. */
const runJob = new Script('job()');
const jobs = createContext({});
let library: Library | undefined;

export function languageOf(path: string): string | undefined {
  const name = posix.basename(path).toLowerCase();
  const byEnding = BY_FILE.get(name.slice(name.lastIndexOf('.') + 1));
  if (name.startsWith('dockerfile.')) return byEnding ?? 'dockerfile';
  // Of the names without a dot, only these are not also some language's ending.
  return name.includes('.') ? (BY_FILE.get(name) ?? byEnding) : name.endsWith('file') ? byEnding : undefined;
}

function newLibrary(): Library {
  const fresh = core.newInstance();
  for (const [language, [grammar]] of Object.entries(LANGUAGES)) fresh.registerLanguage(language, grammar);
  return fresh;
}

/** The code as HTML, with a span for each token. Undefined if that takes too long: some text sends a grammar in circles. */
export function highlight(code: string, language: string): string | undefined {
  jobs.job = () => library?.highlight(code, { language, ignoreIllegals: true }).value;
  for (const timeout of TIME_LIMITS_MS) {
    library ??= newLibrary();
    const start = process.cpuUsage();
    try {
      return runJob.runInContext(jobs, { timeout });
    } catch {
      // It may have been stopped halfway through compiling a grammar.
      library = undefined;
      if (process.cpuUsage(start).user / 1000 >= ENOUGH_CPU_MS) break;
    }
  }
  return undefined;
}
