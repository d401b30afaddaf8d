import type { CommandSpec } from '../command.ts';
import { noteFailure } from '../output.ts';

export const doctor: CommandSpec = {
  usage: 'doctor',
  summary: 'check the project and this machine, and say how to fix what is wrong',
  example: 'spinney doctor',
  async run(invocation) {
    const result = await (await invocation.connect()).call('doctor', {});
    const lines = result.findings.flatMap(({ level, message, fix }) => [
      `${level.padEnd(8)} ${message}`,
      ...(fix ? [`         ${fix}`] : []),
    ]);
    invocation.report(result, ...lines);
    if (result.findings.some(({ level }) => level === 'problem')) noteFailure({ code: 'unhealthy' });
  },
};
