import { isDeepStrictEqual } from 'node:util';
import { availableAgents } from '../../agents/launch.ts';
import { SHELL } from '../../agents/profiles.ts';
import { SpinneyError } from '../../base/errors.ts';
import { approve, describeTrust } from '../../config/trust.ts';
import { examine, type Finding } from '../../worktree/doctor.ts';
import { initProject } from '../../worktree/init.ts';
import { listStartPoints } from '../../worktree/start-point.ts';
import type { Handler } from '../request.ts';

export const init: Handler<'init'> = async (request) => ({
  files: await initProject(request.workspace.project, (await request.settings()).worktreeDir),
});

export const trust: Handler<'trust'> = async (request, { shown }) => {
  const settings = await request.settings();
  if (shown && !isDeepStrictEqual(shown, describeTrust(settings))) {
    throw new SpinneyError('changed', 'project.json has changed since it was shown.', 'Try again, and read it anew.');
  }
  await approve(request.workspace.project, settings);
  return { approved: settings.needsTrust };
};

export const doctor: Handler<'doctor'> = async (request) => {
  const settings = await request.settings();
  const installed = await availableAgents(
    { ...settings, agent: undefined },
    request.env,
    request.workspace.project.root,
  );
  const agents = installed.filter((name) => name !== SHELL);
  const found: Finding =
    agents.length > 0
      ? { check: 'agents', level: 'ok', message: `Found ${agents.join(', ')}.`, fix: null }
      : {
          check: 'agents',
          level: 'warning',
          message: 'No agent is on your PATH, so new sessions get a shell.',
          fix: 'Install claude, codex or gemini, or describe another in the "agents" setting.',
        };
  return { findings: [found, ...(await examine(request.repository, settings.worktreeDir))] };
};

export const startPoints: Handler<'startPoints'> = async ({ workspace, repository }) => ({
  refs: workspace.project.hasGit ? await listStartPoints(repository.git) : [],
});
