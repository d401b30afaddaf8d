import { type CommandSpec, hostOption, type OnHost } from '../command.ts';
import { noteFailure } from '../output.ts';

export const doctor: CommandSpec<OnHost> = {
  usage: 'doctor',
  summary: 'check the project and this machine, and say how to fix what is wrong',
  example: 'spinney doctor',
  options: [hostOption()],
  async run(invocation, { options: { host } }) {
    const result = await invocation.call('doctor', {}, { host });
    const lines = result.findings.flatMap(({ level, message, fix }) => [
      `${level.padEnd(8)} ${message}`,
      ...(fix ? [`         ${fix}`] : []),
    ]);
    invocation.report(result, ...lines);
    if (result.findings.some(({ level }) => level === 'problem')) noteFailure({ code: 'unhealthy' });
  },
};
