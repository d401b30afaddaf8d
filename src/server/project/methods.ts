import { relative } from 'node:path';
import { partition } from 'es-toolkit';
import { availableAgents, mayBeAnotherProgram } from '../../agents/launch.ts';
import { SHELL } from '../../agents/profiles.ts';
import { SpinneyError } from '../../base/errors.ts';
import { isWithin } from '../../base/files.ts';
import type { Settings } from '../../config/settings.ts';
import { approve } from '../../config/trust.ts';
import { listStartPoints } from '../../worktree/create/start-point.ts';
import type { Finding } from '../../worktree/doctor/doctor.ts';
import { diagnose } from '../../worktree/doctor/doctor.ts';
import { writeGitConfig } from '../../worktree/environment/git-config.ts';
import { initProject } from '../../worktree/project/init.ts';
import { unlink as replaceLink } from '../../worktree/setup/links.ts';
import { listBackups, restoreBackup } from '../../worktree/shared-files/backups.ts';
import { requireHealthy } from '../../worktree/store/admin-folder.ts';
import { startPointFor } from '../create/plan.ts';
import { withLock } from '../rpc/caller.ts';
import type { Handler } from '../services.ts';
import { checkMachine } from './machine-checks.ts';

export const init: Handler<'init'> = async ({ project }, request) => ({
  files: await initProject(project, (await request.settings()).worktreeDir),
});

export const trust: Handler<'trust'> = async ({ project, checkAhead, backlog }, request, { shown, from }) => {
  const settings = await request.settings();
  const commit = from === undefined ? undefined : (await startPointFor(request.repository, settings, from)).commit;
  const commits = await approve(project, settings, { shown, commit });
  checkAhead.requestUnchecked();
  backlog.retry();
  return { approved: settings.needsTrust, commits };
};

function agentsFinding(installed: string[], settings: Settings): Finding {
  const programs = installed.filter((name) => name !== SHELL);
  const [[unsure], agents] = partition(programs, (name) => mayBeAnotherProgram(name, settings));
  const check = 'agents';
  if (agents.length > 0) return { check, level: 'ok', message: `Found ${agents.join(', ')}.`, fix: null };
  const fix = 'Install claude, codex, gemini or opencode, or describe another in the "agents" setting.';
  if (!unsure)
    return { check, level: 'warning', message: 'No agent is on your PATH, so new sessions get a shell.', fix };
  return {
    check,
    level: 'warning',
    message: `New sessions get a shell, since the "${unsure}" on your PATH may be another program of that name.`,
    fix: `If it is the coding agent, set "agent": "${unsure}" in your settings.`,
  };
}

export const doctor: Handler<'doctor'> = async ({ project }, request) => {
  const settings = await request.settings();
  const installed = await availableAgents({ ...settings, agent: undefined }, request.env, project.root);
  const found = agentsFinding(installed, settings);
  return { findings: [found, ...(await checkMachine()), ...(await diagnose(request.repository, settings))] };
};

export const startPoints: Handler<'startPoints'> = async ({ project }, { repository }) => ({
  refs: project.hasGit ? await listStartPoints(repository.git) : [],
});

export const backups: Handler<'backups'> = async ({ project }) => ({ files: await listBackups(project) });

export const restore: Handler<'restore'> = async ({ project, shared }, _, { path, back }) => ({
  restored: await shared.change(() => restoreBackup(project, path, back)),
});

export const unlink: Handler<'unlink'> = ({ project }, request, { path }) =>
  withLock(request, async (held) => {
    const { repository } = request;
    const worktree = repository.store.worktrees.find((each) => isWithin(path, each.path));
    if (!worktree) {
      const hint = 'Run this in the worktree, as in: spinney unlink .env';
      throw new SpinneyError('not-a-link', `${path} is not in a session's worktree.`, hint);
    }
    await held.repository.locks.claim(worktree.id);
    await requireHealthy(project, worktree);
    await replaceLink(repository, worktree, relative(worktree.path, path));
    await writeGitConfig(repository, worktree);
    return { name: worktree.name, path };
  });
