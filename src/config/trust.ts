import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { uniq } from 'es-toolkit';
import * as z from 'zod';
import { SpinneyError } from '../base/errors.ts';
import type { Project } from '../base/project.ts';
import { StateFile } from '../base/state-file.ts';
import { projectSettingsPath, type Settings } from './settings.ts';

/** After this, `spinney trust` is not taken for the answer to a question that the user may have declined. */
const QUESTION_LIFE_MS = 60 * 60 * 1000;
const MAX_TRUSTED_COMMITS = 200;

const commits = z.array(z.string().regex(/^[0-9a-f]+$/));
const schema = z.looseObject({
  /** From project.json. */
  approved: z.record(z.string(), z.unknown()).default({}),
  /** The install scripts that came with the clone may run. */
  clone: z.boolean().default(false),
  /** So may those of other people's commits up to each of these. */
  commits: commits.default([]),
  /** The last question about other people's code. `shown` is how it was put. */
  asked: z.object({ commits, shown: z.array(z.string()), atMs: z.number() }).optional(),
});
export type Trust = z.infer<typeof schema>;

function open(project: Project): Promise<StateFile<Trust>> {
  return StateFile.open(join(project.stateDir, 'trust.json'), { version: 1, schema });
}

export async function readTrust(project: Project): Promise<Trust> {
  return (await open(project)).data;
}

export async function changeTrust(project: Project, changes: Partial<Trust>): Promise<void> {
  const file = await open(project);
  Object.assign(file.data, changes);
  await file.save();
}

/** All that an approval of project.json would cover, a line to each setting. */
export function describeTrust({ needsTrust }: Settings): string[] {
  return Object.entries(needsTrust).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
}

type TrustedKey = keyof Settings['needsTrust'];

/** True also for a setting that does not come from project.json. */
export async function isApproved(project: Project, settings: Settings, key: TrustedKey): Promise<boolean> {
  const wanted = settings.needsTrust[key];
  return wanted === undefined || isDeepStrictEqual((await readTrust(project)).approved[key], wanted);
}

/** project.json arrives with a clone or a pull, so what it runs needs approval, and again after each change. */
export async function requireTrust(project: Project, settings: Settings, key: TrustedKey): Promise<void> {
  if (await isApproved(project, settings, key)) return;
  if ((await readTrust(project)).asked) await changeTrust(project, { asked: undefined });
  const message = `"${key}" in ${projectSettingsPath(project)} runs a program, and you have not approved that.`;
  throw new SpinneyError('untrusted', message, 'If you trust it, run: spinney trust', describeTrust(settings));
}

interface Approval {
  /** What the user was shown. Then nothing else is approved. */
  shown?: string[];
  /** A commit to approve in place of the last question's. */
  commit?: string;
}

/** Approves project.json, the clone, and what the last question was about. Returns the commits among that. */
export async function approve(project: Project, settings: Settings, { shown, commit }: Approval): Promise<string[]> {
  const before = await readTrust(project);
  const isOpen = before.asked && Date.now() - before.asked.atMs < QUESTION_LIFE_MS;
  const asked = (shown ? isDeepStrictEqual(shown, before.asked?.shown) : isOpen) ? before.asked : undefined;
  const coversSettings = !shown || describeTrust(settings).every((line) => shown.includes(line));
  if (!asked && !coversSettings) {
    const message = 'What needs approval has changed since it was shown.';
    throw new SpinneyError('changed', message, 'Try again, and read it anew.');
  }
  const fresh = commit ? [commit] : (asked?.commits ?? []);
  await changeTrust(project, {
    approved: coversSettings ? settings.needsTrust : before.approved,
    clone: before.clone || !shown || asked !== undefined,
    commits: uniq([...before.commits, ...fresh]).slice(-MAX_TRUSTED_COMMITS),
    asked: undefined,
  });
  return fresh;
}
