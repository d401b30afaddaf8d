import { availableAgents } from '../../agents/launch.ts';
import { SHELL } from '../../agents/profiles.ts';
import { approve } from '../../config/trust.ts';
import { listStartPoints } from '../../worktree/create/start-point.ts';
import { diagnose } from '../../worktree/doctor/doctor.ts';
import type { Finding } from '../../worktree/doctor/finding.ts';
import { initProject } from '../../worktree/project/init.ts';
import { startPointFor } from '../create/start-point.ts';
import type { Handler } from '../rpc/handler.ts';
import { checkMachine } from './machine-checks.ts';

export const init: Handler<'init'> = async ({ project }, request) => ({
  files: await initProject(project, (await request.settings()).worktreeDir),
});

export const trust: Handler<'trust'> = async ({ project }, request, { shown, from }) => {
  const settings = await request.settings();
  const commit = from === undefined ? undefined : (await startPointFor(request.repository, settings, from)).commit;
  const commits = await approve(project, settings, { shown, commit });
  return { approved: settings.needsTrust, commits };
};

export const doctor: Handler<'doctor'> = async ({ project }, request) => {
  const settings = await request.settings();
  const installed = await availableAgents({ ...settings, agent: undefined }, request.env, project.root);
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
  return { findings: [found, ...(await checkMachine()), ...(await diagnose(request.repository, settings))] };
};

export const startPoints: Handler<'startPoints'> = async ({ project }, { repository }) => ({
  refs: project.hasGit ? await listStartPoints(repository.git) : [],
});
