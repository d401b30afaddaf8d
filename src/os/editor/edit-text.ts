import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { errorFrom, reportOf } from '../../base/errors.ts';
import { commandFor, MACHINES_EDITOR } from './command.ts';
import { runInTerminal } from './start.ts';

/** Has the user edit a text, in the editor that git would use. If `use` fails or calls `keep`, the file stays. */
export async function withEditedText(
  { name, text }: { name: string; text: string },
  env: NodeJS.ProcessEnv,
  use: (edited: string, keep: () => string) => Promise<void>,
): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), 'spinney-edit-'));
  const path = join(folder, name);
  await writeFile(path, `${text}\n`);
  // Without a line to go to, the file is its only argument, which every editor takes.
  const command = commandFor(MACHINES_EDITOR, { folder: path });
  let isKept = false;
  const keep = (): string => {
    isKept = true;
    return path;
  };
  try {
    await runInTerminal({ ...MACHINES_EDITOR, command: env.VISUAL || env.EDITOR || 'vi' }, { folder }, env, command);
    const edited = new TextDecoder().decode(await readFile(path));
    await use(edited.replaceAll('\r\n', '\n').trimEnd(), keep);
  } catch (error) {
    const report = reportOf(error);
    const hint = report.code === 'editor-failed' ? 'Name another in $VISUAL or $EDITOR.' : report.hint;
    throw errorFrom({ ...report, message: `${report.message} Your text is in ${path}.`, hint });
  }
  if (!isKept) await rm(folder, { recursive: true });
}
