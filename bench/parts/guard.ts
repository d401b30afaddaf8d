import { agentIn, type Caller } from '../../test/support/guard.ts';
import { inSandbox, inTurns, millisecondsFor, type Part, runNode } from '../part.ts';
import { atMost, beside, type Row } from '../report.ts';

const SESSIONS = 10;
const PAIRS_PER_ROUND = 14;

const CALLS = {
  Write: { file_path: 'src/lib.txt', content: 'A line of a source file\n'.repeat(400) },
  Bash: { command: 'cd src && npm test 2>&1 | tee test.log && git add -A && git commit -m "$(cat <<EOF\nFix\nEOF\n)"' },
};

function callGuard(agent: Caller, payload: object): void {
  const { code, stdout, stderr } = agent.run(payload);
  if (code !== 0 || stdout !== '') throw new Error(`The guard did not let the call pass: ${stdout}${stderr}`);
}

export const guard: Part = {
  name: 'guard',
  title: '"spinney guard" on a call that it allows and records, beside ten worktrees',
  run: ({ rounds }) =>
    inSandbox(async (box) => {
      const agent = await agentIn(box);
      for (let other = 1; other < SESSIONS; other++) await box.idle(`other-${other}`);
      const rows: Row[] = [];
      for (const [tool, input] of Object.entries(CALLS)) {
        const payload = agent.payload(tool, input);
        const contenders = [() => callGuard(agent, payload), () => runNode(box, '-e', '0')];
        const [ours, figures] = await inTurns(rounds * PAIRS_PER_ROUND, contenders, millisecondsFor);
        rows.push(beside(`A call for ${tool} (ms)`, ours, { name: 'node -e 0', figures }, atMost(2)));
      }
      return rows;
    }),
};
