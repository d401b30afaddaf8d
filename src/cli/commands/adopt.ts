import { resolve } from 'node:path';
import { pick } from 'es-toolkit';
import { fullName } from '../../protocol/host-names.ts';
import { locateProject } from '../../worktree/project/locate.ts';
import { type CommandSpec, hostOption, option } from '../command.ts';
import { type SessionOptions, sessionOptions, sessionParams } from './new.ts';

const ABOUT_PROGRAM = ['agent', 'model', 'plan', 'prompt', 'scrollback'] as const;

export const adopt: CommandSpec<SessionOptions & { name?: string }> = {
  usage: 'adopt <path>',
  summary: 'make a session of a worktree that you already have',
  example: 'spinney adopt ../shop-login --prompt "Finish the tests"',
  options: [
    option('--name <name>', "the session's name (default: that of the folder)"),
    ...sessionOptions().filter(({ long }) => ABOUT_PROGRAM.some((name) => long === `--${name}`)),
    hostOption('the path is on that host'),
  ],
  takesProgram: true,
  async run(invocation, args) {
    const { name, host } = args.options;
    const [given = ''] = args.operands;
    const path = host ? given : resolve(invocation.folder, given);
    if (!host && !(await invocation.locateIfAny())) invocation.moveTo((await locateProject(path, process.env)).project);
    const params = pick(await sessionParams(invocation, name, args), ['name', 'command', ...ABOUT_PROGRAM]);
    const session = await invocation.callUntilInterrupted('adopt', { ...params, path }, { host });
    const [called, { agent, branch }] = [fullName(session), session];
    invocation.report(
      session,
      `Adopted ${session.path} as ${called} (${agent})${branch ? ` on ${branch}` : ''}.`,
      `A merge or a discard removes that folder. To let go of it and keep it: spinney release ${called}`,
    );
  },
};
