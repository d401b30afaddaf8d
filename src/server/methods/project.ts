import { availableAgents } from '../../agents/launch.ts';
import { SHELL } from '../../agents/profiles.ts';
import { approve } from '../../config/trust.ts';
import type { Finding } from '../../worktree/doctor/finding.ts';
import { examine } from '../../worktree/doctor.ts';
import { initProject } from '../../worktree/init.ts';
import { listStartPoints } from '../../worktree/start-point.ts';
import { startPointFor } from '../create-session.ts';
import { examineMachine } from '../machine.ts';
import type { Handler } from '../request.ts';

export const init: Handler<'init'> = async (request) => ({
  files: await initProject(request.workspace.project, (await request.settings()).worktreeDir),
});

export const trust: Handler<'trust'> = async (request, { shown, from }) => {
  const settings = await request.settings();
  const commit = from === undefined ? undefined : (await startPointFor(request, settings, from)).commit;
  const commits = await approve(request.workspace.project, settings, { shown, commit });
  return { approved: settings.needsTrust, commits };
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
  return { findings: [found, ...(await examineMachine()), ...(await examine(request.repository, settings))] };
};

export const startPoints: Handler<'startPoints'> = async ({ workspace, repository }) => ({
  refs: workspace.project.hasGit ? await listStartPoints(repository.git) : [],
});
