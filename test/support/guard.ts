import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { toolCallOf } from '../../src/guard/tool-call.ts';
import { beforeTool } from '../../src/guard/tool-hooks.ts';
import { type Result, type Sandbox, SPINNEY } from './sandbox.ts';

export const SESSION_ID = 'abc123';

export function patchOf(...lines: string[]): string {
  return ['*** Begin Patch', ...lines, '*** End Patch', ''].join('\n');
}

/** Stands in for an agent in a session's pane: it has the pane's variables, and calls the guard as a hook. */
export class Caller {
  readonly env: Record<string, string | undefined>;
  readonly stateDir: string;

  constructor(
    box: Sandbox,
    readonly worktree: string,
    variables: Record<string, string | undefined> = {},
  ) {
    this.stateDir = variables.SPINNEY_STATE_DIR ?? join(box.repo, '.git/spinney');
    this.env = {
      ...box.env,
      SPINNEY_WORKTREE: worktree,
      SPINNEY_PROJECT: box.repo,
      SPINNEY_STATE_DIR: this.stateDir,
      SPINNEY_SESSION_ID: SESSION_ID,
      ...variables,
    };
  }

  payload(tool: string, input: unknown, fields: object = {}): object {
    return { hook_event_name: 'PreToolUse', cwd: this.worktree, tool_name: tool, tool_input: input, ...fields };
  }

  /** The denial, if there is one. It is decided in this process, which is quick enough for tables. */
  ask(tool: string, input: unknown, fields?: object): Promise<string | undefined> {
    return beforeTool(toolCallOf(this.payload(tool, input, fields)), this.env);
  }

  write(path: string, fields?: object): Promise<string | undefined> {
    return this.ask('Write', { file_path: path, content: 'x' }, fields);
  }

  shell(command: string, fields?: object): Promise<string | undefined> {
    return this.ask('Bash', { command }, fields);
  }

  /** Runs the built program. */
  run(payload: object | string, program = SPINNEY): Result {
    const input = typeof payload === 'string' ? payload : JSON.stringify(payload);
    const options = { input, cwd: this.worktree, env: this.env, encoding: 'utf8' } as const;
    const { status, stdout, stderr } = spawnSync(process.execPath, [program, 'guard'], options);
    return { code: status ?? -1, stdout, stderr };
  }
}

/** In a new session, "a". */
export async function agentIn(box: Sandbox): Promise<Caller> {
  return new Caller(box, (await box.idle('a')).path);
}
