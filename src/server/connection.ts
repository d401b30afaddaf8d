import type { Duplex } from 'node:stream';
import { IN_HOOK_VARIABLE } from '../base/environment.ts';
import { reportOf, SpinneyError } from '../base/errors.ts';
import { VERSION } from '../base/install.ts';
import { loadSettings } from '../config/settings.ts';
import type { Params, Results } from '../protocol/api.ts';
import { type Call, OLDEST_PROTOCOL, PROTOCOL, readMessages, writeMessage } from '../protocol/wire.ts';
import { dispatch, parseParams, tooOld } from './dispatch.ts';
import { environmentBehind } from './lineage.ts';
import type { Log } from './log.ts';
import type { Request } from './request.ts';
import { Viewer } from './viewer.ts';
import type { Workspace } from './workspace.ts';

/** One client: checks its calls, runs them, and answers. No failure here reaches any other client or session. */
export class Connection {
  private request?: Request;
  private readonly gone = new AbortController();

  constructor(
    private readonly socket: Duplex,
    private readonly opening: Promise<Workspace>,
    private readonly log: Log,
  ) {
    readMessages(socket, (message) => void this.answer(message as Call));
    socket.on('error', (error) => log.info(`client dropped: ${error.message}`));
    socket.on('close', () => {
      this.gone.abort();
      this.request?.viewer.dispose();
    });
  }

  private async answer(call: Call): Promise<void> {
    const { id, method } = call;
    try {
      const result = await this.run(call);
      if (id === undefined) return;
      this.request?.viewer.sendOverview();
      writeMessage(this.socket, { id, result });
    } catch (thrown) {
      if (this.gone.signal.aborted && (thrown as Error).name === 'AbortError') return;
      const error = reportOf(thrown);
      if (thrown instanceof SpinneyError) this.log.info(`${method} refused: ${error.message}`);
      else this.log.error(`${method} failed`, thrown);
      writeMessage(this.socket, id === undefined ? { event: 'failure', data: error } : { id, error });
    }
  }

  private run(call: Call): unknown {
    if (call.method === 'hello') return this.greet(parseParams('hello', call.params));
    if (!this.request) throw new SpinneyError('usage', 'The first call must be "hello".', 'See docs/architecture.md.');
    return dispatch(this.request, call);
  }

  private async greet({ protocol, oldestProtocol, env: given }: Params<'hello'>): Promise<Results['hello']> {
    if (oldestProtocol > PROTOCOL) throw tooOld('this version of Spinney');
    if (protocol < OLDEST_PROTOCOL) {
      throw new SpinneyError(
        'old-client',
        `This Spinney is too old for the running server (${VERSION}).`,
        'Upgrade it.',
      );
    }
    const workspace = await this.opening;
    const env = environmentBehind(workspace, given);
    const emit: Request['emit'] = (event, data) => writeMessage(this.socket, { event, data });
    const notify: Request['notify'] = (notice) => emit('notice', notice);
    const warned = new Set<string>();
    this.request ??= {
      workspace,
      env,
      repository: workspace.repository(env),
      viewer: new Viewer(this.socket, workspace, protocol),
      signal: this.gone.signal,
      emit,
      notify,
      enqueue: (job) => {
        if (!env[IN_HOOK_VARIABLE] || workspace.queue.isIdle) return workspace.queue.run(job);
        const message = 'This was run by a git hook that Spinney is waiting for, so each would wait for the other.';
        throw new SpinneyError(
          'in-hook',
          message,
          `Have the hook run it in the background, without ${IN_HOOK_VARIABLE}.`,
        );
      },
      settings: async () => {
        const settings = await loadSettings(workspace.project, env);
        for (const text of settings.warnings.filter((warning) => !warned.has(warning))) {
          warned.add(text);
          notify({ level: 'warning', text });
        }
        return settings;
      },
    };
    return { protocol: PROTOCOL, version: VERSION, pid: process.pid };
  }
}
