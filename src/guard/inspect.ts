import { join, resolve } from 'node:path';
import { unlessFailing } from '../base/errors.ts';
import { fieldsOf, textsIn } from '../base/fields.ts';
import { TOOL_KINDS } from '../base/known-agents.ts';
import { homeOf } from '../base/user-folders.ts';
import { entryAt, follow, realOrGiven, under } from './disk.ts';
import { judgeWrite } from './judge-write.ts';
import { isIsolated, type ProjectPaths } from './project-paths.ts';
import { type Findings, hasRun, noFindings, type ToolCall } from './tool-call.ts';

interface PatchedFile {
  path: string;
  /** Deleted, or moved away. */
  removed: boolean;
}

/** Codex trims each line before it looks for a header, and its white space includes U+0085. */
const HEADER = /^[\s\x85]*\*\*\* (Add File|Update File|Delete File|Move to): ?(.*[^\s\x85])?/s;

/** Every file that an apply_patch text names. A header without a path gives an empty one. */
function filesInPatch(patch: string): PatchedFile[] {
  const files: PatchedFile[] = [];
  let latest: PatchedFile[] = [];
  for (const line of patch.split('\n')) {
    const [, action, path = ''] = HEADER.exec(line) ?? [];
    if (!action) continue;
    if (action === 'Move to') for (const source of latest) source.removed = true;
    // Spaces before a path may or may not be taken as part of it.
    latest = [...new Set([path, path.trimStart()])].map((each) => ({ path: each, removed: action === 'Delete File' }));
    files.push(...latest);
  }
  return files;
}

function malformed({ tool }: ToolCall, lack: string, project: ProjectPaths): Findings {
  if (!isIsolated(project)) return {};
  const hint = `Send it again in full, for files under ${project.own.path}.`;
  return { denial: { reason: `This ${tool} call ${lack}.`, hint } };
}

/** Claude Code and Codex fold `..` before the file system sees a path, and some agents expand `~`. */
function readingsOf(path: string, cwd: string, env: NodeJS.ProcessEnv): string[] {
  const atHome = path.startsWith('~/') ? readingsOf(`${homeOf(env)}${path.slice(1)}`, cwd, {}) : [];
  return [...new Set([resolve(cwd, path), resolve(realOrGiven(cwd), path), under(cwd, path), ...atHome])];
}

function inspectWrites(files: PatchedFile[], call: ToolCall, env: NodeJS.ProcessEnv, project: ProjectPaths): Findings {
  if (files.length === 0 || files.some(({ path }) => path === '')) return malformed(call, 'names no file', project);
  const findings = noFindings();
  for (const { path, removed } of files) {
    const end = unlessFailing(() => follow(resolve(call.cwd, path), { keepsLastLink: removed }).end);
    if (end) findings[removed ? 'removes' : 'writes'].push(end);
    if (!isIsolated(project)) continue;
    for (const reading of readingsOf(path, call.cwd, env)) {
      const ofLinkItself = removed ? judgeWrite(reading, project, { keepsLastLink: true }) : undefined;
      const denial = ofLinkItself ?? judgeWrite(reading, project);
      findings.denial ??= denial;
    }
  }
  return findings;
}

function pathsWritten({ input }: ToolCall): PatchedFile[] {
  const edits = [input.edits].flat().map((edit) => fieldsOf(edit).file_path);
  const named = [input.file_path, input.notebook_path, ...edits].filter((path) => path !== undefined);
  return named.map((path) => ({ path: typeof path === 'string' ? path : '', removed: false }));
}

function pathsRead({ input, cwd }: ToolCall, env: NodeJS.ProcessEnv): string[] {
  const withHome = (path: string): string => path.replace(/^~(?=\/|$)/, () => homeOf(env));
  const absolute = (path: string): string => resolve(cwd, withHome(path));
  const [folder] = textsIn(input.path, input.dir_path).map(absolute);
  const patterns = textsIn(input.glob, input.include, input.include_pattern);
  return [
    ...textsIn(input.file_path, input.absolute_path, input.paths, folder).map(absolute),
    ...patterns.map((pattern) => (folder ? join(folder, pattern) : absolute(pattern))),
  ];
}

async function inspectCommand(call: ToolCall, env: NodeJS.ProcessEnv, project: ProjectPaths): Promise<Findings> {
  const { command, dir_path, workdir } = call.input;
  if (typeof command !== 'string') return malformed(call, 'has no command', project);
  const [folder = '.'] = textsIn(dir_path, workdir);
  // The parser is most of the guard's size, and only this needs it.
  const { inspectShell } = await import('./shell/inspect-shell.ts');
  const findings = inspectShell(command, resolve(call.cwd, folder), project, env);
  // A script that has run need not have taken every branch.
  if (!hasRun(call)) return { ...findings, removes: findings.removes?.filter(entryAt) };
  // A pattern or `rm -f` may have named nothing. What they did name was recorded before the run.
  const removes = /[*?[]|\s(-\w*f|--force)/.test(command) ? [] : findings.removes?.filter((path) => !entryAt(path));
  return { ...findings, writes: findings.writes?.filter(entryAt), removes };
}

export async function inspect(call: ToolCall, env: NodeJS.ProcessEnv, project: ProjectPaths): Promise<Findings> {
  const { input } = call;
  switch (TOOL_KINDS.get(call.tool)) {
    case 'write':
      return inspectWrites(pathsWritten(call), call, env, project);
    case 'patch':
      return inspectWrites(textsIn(input.command, input.input, input.patch).flatMap(filesInPatch), call, env, project);
    case 'shell':
      return inspectCommand(call, env, project);
    case 'read':
      return { reads: pathsRead(call, env) };
    default:
      return {};
  }
}
