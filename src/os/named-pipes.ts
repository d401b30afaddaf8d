import { run } from './run.ts';

/** For the owner alone. Node has no call for this. */
export async function makePipes(paths: string[]): Promise<void> {
  const { code, stderr } = await run(['mkfifo', '-m', '600', '--', ...paths]);
  if (code !== 0) throw new Error(`No named pipe could be made. ${stderr}`);
}
