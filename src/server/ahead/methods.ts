// switch.ts says whether it is on, check-ahead.ts runs the checks, and session-checks.ts keeps what they found.

import { requireTrust } from '../../config/trust.ts';
import { requireCommand } from '../checks/check-runs.ts';
import { factsOf } from '../rpc/caller.ts';
import type { Handler } from '../services.ts';
import { choose, positionOf } from './switch.ts';

export const checksAhead: Handler<'checksAhead'> = async ({ project }, request) => ({
  isOn: (await positionOf(project, await request.settings())) === 'on',
});

export const setCheckAhead: Handler<'setCheckAhead'> = async ({ project, checkAhead }, request, { isOn }) => {
  const settings = await request.settings();
  if (isOn) {
    requireCommand(settings);
    for (const key of ['checkCommand', 'setupCommand'] as const) await requireTrust(project, settings, key);
  }
  await choose(project, settings, isOn);
  if (isOn) checkAhead.requestAll(factsOf(request));
  else checkAhead.stop();
  return { isOn };
};
