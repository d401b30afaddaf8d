import type { Listing } from '../../client/fleet/fan-out.ts';
import { commandIn } from '../../client/projects/in-project.ts';
import { numberOf, standingOf } from '../../protocol/describe/pull-requests.ts';
import { describeLanding } from '../../protocol/describe/ready.ts';
import { describeBranch, describeCounts, describeDirt } from '../../protocol/describe/results.ts';
import { qualify } from '../../protocol/host-names.ts';
import { describeInterrupted, type SessionInfo } from '../../protocol/sessions.ts';
import { describeLimit, totalUsage } from '../../protocol/usage.ts';
import { type CommandSpec, hostOption, type OnHost, option } from '../command.ts';
import type { Invocation } from '../invocation.ts';
import { formatTable, printLines, printLinked, printProgress, printWarning } from '../output.ts';
import { describeTotal, usageColumns } from '../usage-table.ts';

function rowOf(session: SessionInfo, figures: string[]): string[] {
  const { host, state, exitCode, agent, isolated, locked, problem, offline, interrupted } = session;
  const rivals = session.conflictsWith.map((name) => qualify(host, name));
  if (session.conflictsWithTarget) rivals.unshift(session.target ?? '');
  const clash = rivals.length > 0 && `conflicts with ${rivals.join(', ')}`;
  const { pullRequest } = session;
  const proposed = pullRequest && `${numberOf(pullRequest)} ${standingOf(pullRequest).join(', ')}`;
  const status = [
    describeDirt(session),
    describeCounts(session),
    locked && 'locked',
    clash,
    describeLanding(session),
    proposed,
  ]
    .filter(Boolean)
    .join(' ');
  const own = state === 'exited' ? `${state} ${exitCode}` : state;
  const limit = session.usage?.limit ? ` (${describeLimit(session.usage.limit)})` : '';
  const known = interrupted ? `interrupted (${describeInterrupted(interrupted)})` : own + limit;
  return [
    qualify(host, session.name),
    offline ? `offline (was ${own})` : known,
    agent,
    ...figures,
    session.queued ? '' : `${describeBranch(session)}${isolated || host ? '' : ' (main checkout)'}`,
    session.queued ? `${session.queued.reason} ${describeLanding(session)}`.trim() : (problem ?? status),
  ];
}

async function listHere(invocation: Invocation, host?: string): Promise<Listing> {
  const result: Listing = await invocation.call('list', {}, { host });
  for (const { name, detail } of result.hosts?.filter(({ state }) => state === 'offline') ?? [])
    printWarning(`${name} is offline. ${detail} To try longer: spinney ls --host ${name}`);
  return result;
}

function commandFor({ project, host }: SessionInfo, words: string): string {
  return `${project ? commandIn(project) : 'spinney'} ${words}${host ? ` --host ${host}` : ''}`;
}

function adviceOn(session: SessionInfo): string[] {
  if (session.offline) return [];
  if (session.interrupted)
    return [`To bring back what was interrupted: ${commandFor(session, 'resume --interrupted')}`];
  if (session.pullRequest?.state === 'merged' && !session.beside) {
    const command = `${session.project ? commandIn(session.project) : 'spinney'} pr ${qualify(session.host, session.name)}`;
    return [`To clean up: ${command} --clean-up`];
  }
  return session.queued?.isPaused ? [`To continue the backlog: ${commandFor(session, 'start --resume')}`] : [];
}

export const ls: CommandSpec<OnHost & { all?: boolean }> = {
  usage: 'ls',
  summary: 'list the sessions, with their branch, git status and usage',
  example: 'spinney ls --json',
  options: [
    option('--all', "list every project's sessions; this works in any folder").conflicts('host'),
    hostOption("list only this host's sessions, and wait for it to answer"),
  ],
  async run(invocation, { options: { all, host } }) {
    const result = await (all ? (await invocation.connectToAll()).call('list', {}) : listHere(invocation, host));
    const figures = usageColumns(result.sessions);
    const usage = totalUsage(result.sessions);
    const header = [...(all ? ['PROJECT'] : []), 'NAME', 'STATE', 'AGENT', ...figures.header, 'BRANCH', 'STATUS'];
    const rows = result.sessions.map((session) => [
      ...(all ? [session.projectName ?? ''] : []),
      ...rowOf(session, figures.cellsOf(session)),
    ]);
    const links = result.sessions.map(({ pullRequest: each }) => each && { text: numberOf(each), address: each.url });
    if (invocation.json || rows.length === 0)
      invocation.report({ ...result, usage }, 'No sessions. Start one with: spinney new');
    else printLinked(formatTable([header, ...rows]), [null, ...links]);
    if (!invocation.json) printLines(...describeTotal(usage));
    if (!invocation.json) for (const line of new Set(result.sessions.flatMap(adviceOn))) printProgress(line);
  },
};
