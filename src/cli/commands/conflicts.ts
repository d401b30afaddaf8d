import { withFullNames } from '../../protocol/describe/results.ts';
import { describeClash, describeStep, type Forecast } from '../../protocol/review.ts';
import { type CommandSpec, hostOption, type OnHost, option } from '../command.ts';
import { noteFailure } from '../output.ts';

function linesOf({ conflicts, order, unchecked }: Forecast): string[] {
  const width = Math.max(...order.map(({ name }) => name.length));
  const steps = order.map(
    (step, index) => `${`${index + 1}`.padStart(4)}. ${step.name.padEnd(width)}  ${describeStep(step)}`,
  );
  return [
    ...(conflicts.length === 0 ? ['No conflicts foreseen.'] : []),
    ...conflicts.flatMap((clash) => [`${describeClash(clash)}:`, ...clash.files.map((file) => `    ${file}`)]),
    ...unchecked.map(({ name, reason }) => `${name} is not checked: ${reason}`),
    ...(steps.length > 0 ? ['', 'Suggested landing order:', ...steps] : []),
  ];
}

export const conflicts: CommandSpec<{ exitCode?: boolean } & OnHost> = {
  usage: 'conflicts',
  summary: 'predict merge conflicts and suggest a merge order',
  example: 'spinney conflicts --json',
  options: [option('--exit-code', 'exit with 3 if there is a conflict'), hostOption()],
  async run(invocation, { options: { exitCode, host } }) {
    const forecast = await invocation.call('conflicts', {}, { host });
    invocation.report(forecast, ...linesOf(withFullNames(forecast)));
    if (exitCode && forecast.conflicts.length > 0) noteFailure({ code: 'conflict' });
  },
};
