// A check waits in check-runs.ts, and is combined, narrowed and traced in combined/.

import { errorFrom, SpinneyError } from '../../base/errors.ts';
import { givePrompt } from '../agents/prompt.ts';
import { until } from '../process/waiting.ts';
import type { Handler } from '../services.ts';
import { promptToFix } from './evidence.ts';

export const check: Handler<'check'> = async ({ checks }, request, order) => {
  const run = await checks.run(request, order);
  // As a refusal, it has the client ask for the approval.
  if (run.error?.code === 'untrusted') throw errorFrom(run.error);
  return run;
};

export const lastCheck: Handler<'lastCheck'> = async ({ checks, sessions }, { signal }, { session, seen }) => {
  const id = session === undefined ? undefined : sessions.require(session).record.id;
  await until(checks, 'change', () => checks.view(id).revision !== seen, { signal });
  return checks.view(id);
};

export const cancelCheck: Handler<'cancelCheck'> = ({ checks }, _, { id }) => checks.cancel(id);

export const askToFixCheck: Handler<'askToFixCheck'> = async (services, request, { id }) => {
  const { checks } = services;
  const failure = checks.stored.runs.flatMap(({ failures }) => failures).find((each) => each.id === id);
  const evidence = checks.stored.evidence[id];
  if (!failure || !evidence)
    throw new SpinneyError('nothing-to-fix', 'A later check has replaced that one.', 'See it: spinney check --last');
  const { blamed, message, target } = failure;
  if (!blamed) throw new SpinneyError('nothing-to-fix', message, `Fix ${target}, then check again.`);
  const { checkCommand } = await request.settings();
  await givePrompt(services, request, { session: blamed.session, text: promptToFix(failure, evidence, checkCommand) });
  failure.asked = true;
  checks.changed();
  await checks.stored.save();
  return { name: blamed.name };
};
