import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { eventually } from '../../support/eventually.ts';
import { DIALECTS, type Message, type Reply } from './dialects.ts';
import { together } from './together.ts';

/** `until` holds the reply back. `to` keeps a step for a conversation with that prompt. */
type Step = (Reply | { fail: string } | { together: Reply[] }) & { until?: Promise<unknown>; to?: string };

/** An agent is asked this with no tools. */
const asksForMessage = ({ text }: Message) => text.startsWith('Write a git commit message');

/** Copilot CLI puts these around each prompt. */
const COPILOTS_WORDS = /^<current_datetime>.*\n\n|\n\n<system_reminder>[\s\S]*/g;

export class Turn {
  constructor(
    readonly messages: Message[],
    /** The one that the agent asked for. */
    readonly model: string,
  ) {}

  get text(): string {
    return this.messages.map(({ text }) => text).join('\n');
  }

  /** What the user is said to have written. */
  get prompts(): string[] {
    return this.messages.filter(({ role }) => role === 'user').map(({ text }) => text.replace(COPILOTS_WORDS, ''));
  }
}

/** A model server on loopback that plays a script, and once that has run out just says "Done." */
export class Model {
  readonly turns: Turn[] = [];
  /** How many replies it has sent, to what is asked on the side too. */
  replies = 0;
  /** Where it is set, each reply reports it. At 100 percent, every request is refused. */
  quota?: { percent: number; resetsAt: number };
  private readonly steps: Step[] = [];
  private readonly server = createServer((request, response) =>
    this.answer(request, response).catch(() => response.destroy()),
  );

  async start(): Promise<string> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** Drops the steps that are left, such as an error. */
  recovers(): void {
    this.steps.length = 0;
  }

  will(...steps: Step[]): void {
    this.steps.push(...steps);
  }

  /** Keeps the agent waiting for this reply until the function returned is called. */
  holds(step: Step = { say: 'Done.' }): () => void {
    let release: (value?: unknown) => void;
    this.will({ ...step, until: new Promise((resolve) => (release = resolve)) });
    return () => release();
  }

  /** The latest request that holds this text. */
  hears(wanted: string): Promise<Turn> {
    return eventually(() => {
      const turn = this.turns.findLast(({ text }) => text.includes(wanted));
      if (!turn)
        throw new Error(
          `The model never heard "${wanted}". Last: ${JSON.stringify(this.turns.at(-1)?.messages.slice(-3))?.slice(-2000)}`,
        );
      return turn;
    });
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const dialect = DIALECTS.find(({ path }) => path.test(request.url));
    if (!dialect) return void response.writeHead(404).end('{}');
    const body = JSON.parse(await text(request));
    const { percent, resetsAt } = this.quota ?? {};
    if (this.quota) response.setHeaders(new Map(Object.entries(dialect.quota(percent, resetsAt))));
    if (percent === 100)
      return void response
        .writeHead(429, { 'content-type': 'application/json' })
        .end(JSON.stringify({ type: 'error', error: dialect.limit(resetsAt) }));
    const isTurn = dialect.isTurn(body) || dialect.messages(body).some(asksForMessage);
    const model = body.model ?? /models\/([^:]+)/.exec(request.url)?.[1];
    const step = isTurn ? this.next(new Turn(dialect.messages(body), model)) : { say: '{}' };
    await step.until;
    if ('fail' in step) {
      const error = { type: 'invalid_request_error', code: 400, status: 'FAILED_PRECONDITION', message: step.fail };
      return void response
        .writeHead(400, { 'content-type': 'application/json' })
        .end(JSON.stringify({ type: 'error', error }));
    }
    this.replies++;
    const events =
      'together' in step
        ? together(step.together.map((reply) => dialect.events(reply, body)))
        : dialect.events(step, body);
    if (request.url.includes(':generateContent'))
      return void response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(events[0]));
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(
      events
        .map((event) => `${'type' in event ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`)
        .join(''),
    );
  }

  private next(turn: Turn): Step {
    this.turns.push(turn);
    const at = this.steps.findIndex(({ to }) => to === undefined || turn.prompts.some((prompt) => prompt.includes(to)));
    if (at === -1) return { say: 'Done.' };
    // Agents try again after an error, so that stays.
    return 'fail' in this.steps[at] ? this.steps[at] : this.steps.splice(at, 1)[0];
  }
}
