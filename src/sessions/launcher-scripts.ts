// The scripts by which programs in a pane reach Spinney, however Spinney itself was started.

import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Project } from '../base/project.ts';
import { replaceIfDifferent } from '../base/state-file.ts';

export const HOOK_RUNNER = 'spinney-hook';
/** Well under the 30 seconds that agents give a hook, after which some go ahead with the call. */
const GUARD_DEADLINE_SECONDS = 20;

const RUN = '"$SPINNEY_NODE" "$SPINNEY_CLI" "$@"';

const SPINNEY = `#!/bin/sh
[ "$*" != guard ] || exec "$SPINNEY_HOOK" guard
exec ${RUN}
`;

/**
 * Agents go ahead when a hook fails in any way but exit code 2 with a reason. Only the guard may stop them.
 *
 * The deadline is kept here, since a guard that is stuck cannot keep it. One that waits on a hung disk may not even
 * die, so nothing waits for its end, and it never holds the agent's output pipes: its lines are passed on.
 */
const HOOK = `#!/bin/sh
[ "$1" = guard ] || { ${RUN}; exit 0; }
exec 3<&0
{
  PATH=$PATH:/bin:/usr/bin sleep ${GUARD_DEADLINE_SECONDS} >/dev/null 2>&1 3<&- &
  timer=$!
  (
    trap 'kill -KILL $!; exit' ALRM
    ${RUN} <&3 3<&- &
    wait $!
    printf '\\nended %s\\n' $?
    kill $timer 2>/dev/null
  ) &
  if wait $timer 2>/dev/null; then
    kill -ALRM $!
    echo 'The check took too long. Try again, in smaller steps. If this repeats, tell the user.'
    echo 'ended late'
  fi
} 2>&1 | {
  while IFS= read -r line; do
    case $line in
      'ended 0') exit 0 ;;
      'ended '*) break ;;
      '{'*) printf '%s\\n' "$line" ;;
      ?*) printf '%s\\n' "$line" >&2 ;;
    esac
  done
  echo "Spinney's guard did not approve this call." >&2
  exit 2
}
`;

/** Makes the folder that goes on a pane's PATH. */
export async function launcherFolder(project: Project): Promise<string> {
  const folder = join(project.stateDir, 'bin');
  await mkdir(folder, { recursive: true });
  for (const [name, script] of Object.entries({ spinney: SPINNEY, [HOOK_RUNNER]: HOOK }))
    await replaceIfDifferent(join(folder, name), script, { mode: 0o700 });
  return folder;
}
