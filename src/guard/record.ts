import { unlessFailing } from '../base/errors.ts';
import { appendActivity, type Happening } from './activity.ts';
import { isCredential } from './credentials.ts';
import type { Findings } from './findings.ts';
import type { Layout } from './layout.ts';
import { hasRun, type ToolCall } from './payload.ts';
import { zoneOf } from './zones.ts';

/** So that one sweeping command cannot push all else out of the log. */
const MAX_FILES_PER_CALL = 200;

function happeningsOf(call: ToolCall, { denial, writes, removes = [], reads }: Findings, layout: Layout): Happening[] {
  const { tool } = call;
  const confirmed = hasRun(call);
  if (denial && !confirmed) {
    return [{ kind: 'denial', tool, path: denial.path, command: denial.command, reason: denial.reason }];
  }
  const some = (paths: string[]): string[] => [...new Set(paths)].slice(0, MAX_FILES_PER_CALL);
  const isOutside = (path: string): boolean => zoneOf(path, layout).kind === 'outside';
  return [
    ...some(removes).map(
      (path): Happening => ({ kind: 'write', path, confirmed, outside: isOutside(path), deleted: true }),
    ),
    ...some(writes).map((path): Happening => ({ kind: 'write', path, confirmed, outside: isOutside(path) })),
    ...some(confirmed ? [] : reads.filter(isCredential)).map((path): Happening => ({ kind: 'read', path, tool })),
  ];
}

/** Never throws: a full disk must not change a decision. */
export function record(call: ToolCall, findings: Findings, env: NodeJS.ProcessEnv, layout: Layout): void {
  const { SPINNEY_SESSION_ID: sessionId, SPINNEY_STATE_DIR: stateDir } = env;
  if (!sessionId) return;
  unlessFailing(() => appendActivity(stateDir || layout.stateDir, sessionId, happeningsOf(call, findings, layout)));
}
