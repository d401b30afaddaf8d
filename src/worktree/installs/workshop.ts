import { mkdir, readlink, rename, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { mapValues } from 'es-toolkit';
import { type Environment, unbound } from '../../base/environment.ts';
import { isWithin } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { deleteTree, findFilesHolding, findFolders, findLinks } from '../../os/bulk-files.ts';
import { outputTail, type RunProgram } from '../repository.ts';
import { type Inputs, readInputs } from './inputs.ts';
import type { Workshop } from './manager.ts';
import { MANAGERS } from './managers.ts';
import type { Contents } from './store.ts';

/** A shorter one would turn up in some package by chance. */
const MIN_SECRET_LENGTH = 8;

export interface Builder {
  project: Project;
  signal: AbortSignal;
  runnerWith(env: Environment): RunProgram;
}

/**
 * Installs afresh from the inputs, beside `destination`, and moves the node_modules folders there. So nothing in them
 * has ever been in a worktree. Throws on any doubt that they would serve every checkout.
 */
export async function buildInstall(builder: Builder, inputs: Inputs, destination: string): Promise<Contents> {
  const { project, signal } = builder;
  const draft = dirname(destination);
  const top = join(draft, 'workshop');
  const cwd = join(top, inputs.folder);
  for (const { path, bytes, mode, holdsSecret } of inputs.files) {
    await mkdir(dirname(join(top, path)), { recursive: true });
    // A kill would leave a copy lying here.
    if (holdsSecret) await symlink(join(project.root, path), join(top, path));
    else await writeFile(join(top, path), bytes, { mode });
  }
  // The worktree that the environment was made for is an agent's by now.
  const moved = mapValues(unbound(inputs.env), (value) => value.replaceAll(inputs.checkout, top));
  const env = { ...moved, GIT_CEILING_DIRECTORIES: draft };
  const paths = inputs.files.map(({ path }) => path);
  if ((await readInputs({ ...inputs, checkout: top, env }, paths))?.key !== inputs.key)
    throw new Error('The tools or their settings are not those that the worktree had.');

  const secrets = inputs.secrets.filter(({ length }) => length >= MIN_SECRET_LENGTH);
  const holding = async (texts: string[]): Promise<string[]> =>
    findFilesHolding(cwd, await findFolders(cwd, 'node_modules'), texts, signal);
  const workshop: Workshop = {
    cwd,
    commands: inputs.commands,
    version: inputs.version,
    async run(command) {
      const ran = await builder.runnerWith(env)(command, cwd);
      if (ran.exitCode === 0) return ran;
      const said = secrets.reduce((text, secret) => text.replaceAll(secret, '…'), outputTail(ran).join('\n'));
      throw new Error(`"${command.join(' ')}" failed:\n${said}`);
    },
    // By its random name, which is in every spelling of its path.
    filesNamingIt: () => holding([basename(draft)]),
  };
  const finish = await MANAGERS[inputs.manager]?.make(workshop);

  const folders = await findFolders(cwd, 'node_modules');
  if (!finish || !folders.includes('node_modules')) throw new Error('The install made no node_modules.');
  const [unfit] = [...(await holding([basename(draft), ...secrets])), ...(await linksLeaving(top, cwd, folders))];
  if (unfit) throw new Error(`${unfit} holds a secret, or a path that would be wrong in another folder.`);
  for (const folder of folders) {
    await mkdir(dirname(join(destination, folder)), { recursive: true });
    await rename(join(cwd, folder), join(destination, folder));
  }
  await deleteTree(top);
  return { folder: inputs.folder, folders, finish };
}

async function linksLeaving(top: string, cwd: string, folders: string[]): Promise<string[]> {
  const leaving: string[] = [];
  for (const link of await findLinks(cwd, folders)) {
    const target = await readlink(join(cwd, link));
    if (isAbsolute(target) || !isWithin(resolve(cwd, dirname(link), target), top)) leaving.push(link);
  }
  return leaving;
}
