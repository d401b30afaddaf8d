// What programs such as `cp` and `rm` do to files.
import { basename } from 'node:path';
import { isFolder } from '../disk.ts';
import { Options } from './options.ts';
import { type Arg, known, located, type Run } from './state.ts';

/** What a program does to files, by absolute paths. Those that cannot be told are left out. */
export interface FileUse {
  reads?: string[];
  /** Written through a link, if there is one. */
  writes?: string[];
  /** Put in a link's place, if there is one. */
  replaces?: string[];
  removes?: string[];
  /** Folders are removed with all that is in them. */
  recursive?: boolean;
}

const READERS = /^(cat|bat|head|tail|less|more|nl|tac|cut|sort|strings|xxd|od|hexdump|base64|diff|source|\.|tar|scp)$/;
/** Their first operand is a pattern or a program, unless an option gives that. */
const SEARCHERS = /^([ef]?grep|rg|ag|g?awk|g?sed|jq|yq)$/;
const SCRIPT_OPTIONS = '-e --regexp --expression -f --file';

function searcherUse({ program, args }: Run, locate: (paths: Arg[]) => string[]): FileUse {
  const isSed = program.endsWith('sed');
  // The suffix for a backup is no cluster of options, and macOS takes an empty one as a word of its own.
  const plain = isSed ? args.filter((arg) => arg !== '').map((arg) => arg?.replace(/^(-[Enr]*i).+/, '$1')) : args;
  const options = new Options(plain, { valued: isSed ? SCRIPT_OPTIONS : `${SCRIPT_OPTIONS} -A -B -C -m -g --glob` });
  const files = locate(options.operands.slice(options.has(SCRIPT_OPTIONS) ? 0 : 1));
  return isSed && options.has('-i --in-place') ? { replaces: files } : { reads: files };
}

function transferUse({ program, args }: Run, locate: (paths: Arg[]) => string[]): FileUse {
  const options = new Options(args, { valued: '-t --target-directory -S --suffix' });
  const sources = [...options.operands];
  const named = options.has('-t --target-directory');
  const destinations = locate([named ? options.value('-t --target-directory') : sources.pop()]);
  const targets = destinations.flatMap((destination) =>
    isFolder(destination) && !options.has('-T --no-target-directory')
      ? known(sources).map((source) => `${destination}/${basename(source)}`)
      : [destination],
  );
  if (program === 'mv') return { removes: locate(sources), replaces: targets, recursive: true };
  const reads = locate(sources);
  return options.has('--remove-destination') ? { reads, replaces: targets } : { reads, writes: targets };
}

export function fileUseOf(run: Run): FileUse {
  const { program, args, shell } = run;
  const locate = (paths: Arg[]): string[] => known(paths.filter(Boolean).map((path) => located(path, shell.cwd)));
  const operands = (valued?: string): string[] => locate(new Options(args, { valued }).operands);
  if (program === 'rm' || program === 'unlink')
    return { removes: operands(), recursive: new Options(args).has('-r -R --recursive') };
  if (program === 'tee') return { writes: operands() };
  if (program === 'touch' || program === 'truncate')
    return { writes: operands('-r --reference -d --date -t -s --size') };
  if (program === 'cp' || program === 'mv') return transferUse(run, locate);
  if (SEARCHERS.test(program)) return searcherUse(run, locate);
  return READERS.test(program) ? { reads: operands() } : {};
}
