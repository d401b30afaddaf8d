import type { Listing } from '../../client/fleet/fan-out.ts';
import { describeBranch, describeCounts, describeDirt } from '../../protocol/describe-results.ts';
import { fullName, qualify } from '../../protocol/host-names.ts';
import { describeInterrupted, type SessionInfo } from '../../protocol/sessions.ts';
import { type CommandSpec, hostOption, type OnHost } from '../command.ts';
import { printProgress, printWarning } from '../output.ts';

function rowOf(session: SessionInfo): string[] {
  const { host, state, exitCode, agent, isolated, locked, problem, offline, interrupted } = session;
  const rivals = session.conflictsWith.map((name) => qualify(host, name));
  if (session.conflictsWithTarget) rivals.unshift(session.target ?? '');
  const clash = rivals.length > 0 && `conflicts with ${rivals.join(', ')}`;
  const status = [describeDirt(session), describeCounts(session), locked && 'locked', clash].filter(Boolean).join(' ');
  const own = state === 'exited' ? `${state} ${exitCode}` : state;
  const known = interrupted ? `interrupted (${describeInterrupted(interrupted)})` : own;
  return [
    fullName(session),
    offline ? `offline (was ${own})` : known,
    agent,
    `${describeBranch(session)}${isolated || host ? '' : ' (main checkout)'}`,
    problem ?? status,
  ];
}

export const ls: CommandSpec<OnHost> = {
  usage: 'ls',
  summary: 'list the sessions, with their branch and git status',
  example: 'spinney ls --json',
  options: [hostOption("list only this host's sessions, and wait for it to answer")],
  async run(invocation, { options: { host } }) {
    const result: Listing = await invocation.call('list', {}, { host });
    for (const { name, detail } of result.hosts?.filter(({ state }) => state === 'offline') ?? [])
      printWarning(`${name} is offline. ${detail} To try longer: spinney ls --host ${name}`);
    const header = ['NAME', 'STATE', 'AGENT', 'BRANCH', 'STATUS'];
    invocation.reportTable(result, header, result.sessions.map(rowOf), 'No sessions. Start one with: spinney new');
    const places = new Set(
      result.sessions.filter((each) => each.interrupted && !each.offline).map((each) => each.host),
    );
    for (const place of invocation.json ? [] : places)
      printProgress(
        `To bring back what was interrupted: spinney resume --interrupted${place ? ` --host ${place}` : ''}`,
      );
  },
};
