import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { placeOf, type Sandbox } from './sandbox.ts';

/** Commits a file as "Late", as an agent might, just before the first git `command` that runs on a copy of an index. */
export function commitJustBefore(box: Sandbox, command: string, file: string): void {
  const git = placeOf('git');
  rmSync(join(box.bin, 'git'));
  box.script(
    'git',
    `case "\${GIT_INDEX_FILE:+copy} $* " in copy*' ${command} '*)
  mkdir "$HOME/once" 2>/dev/null && (unset GIT_INDEX_FILE; '${git}' add --force '${file}' && '${git}' commit -qm Late)
esac
exec '${git}' "$@"`,
  );
}
