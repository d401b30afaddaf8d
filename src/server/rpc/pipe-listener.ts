import { closeSync, constants, existsSync, openSync, rmSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { makePipes } from '../../os/named-pipes.ts';
import {
  joinPipes,
  openToRead,
  openToWrite,
  PIPE_ID,
  PIPE_POLL_MS,
  PIPE_TIMEOUT_MS,
  pipesBeside,
  requestPipeBeside,
} from '../../protocol/connection/pipes.ts';
import type { Log } from '../process/log.ts';

/** Each costs a program's start, so a flood of requests is passed over. */
const MAX_ARRIVING = 64;

/** Lets in the clients that may not use the socket. See protocol/connection/pipes.ts. */
export class PipeListener {
  private reader?: Socket;
  private isMaking = false;
  private readonly arriving = new Set<string>();

  constructor(
    private readonly socketPath: string,
    private readonly accept: (stream: Duplex) => void,
    private readonly log: Log,
  ) {}

  /** Makes the pipe that clients write to, if it is missing. After a failure it does not try again. */
  async open(): Promise<void> {
    const path = requestPipeBeside(this.socketPath);
    if (this.isMaking || existsSync(path)) return;
    this.isMaking = true;
    await makePipes([path]);
    this.reader?.destroy();
    // Open for writing too, or it would end when its first client left.
    const fd = openSync(path, constants.O_RDWR | constants.O_NONBLOCK);
    this.reader = new Socket({ fd, readable: true, writable: false });
    // A write as short as an id is never split.
    this.reader.on('data', (bytes) => {
      for (const id of `${bytes}`.split('\n')) this.admit(id).catch((error: unknown) => this.log.error('pipes', error));
    });
    this.isMaking = false;
  }

  remove(): void {
    rmSync(requestPipeBeside(this.socketPath), { force: true });
    for (const id of this.arriving) this.removePipes(id);
  }

  private async admit(id: string): Promise<void> {
    if (!PIPE_ID.test(id) || this.arriving.has(id) || this.arriving.size >= MAX_ARRIVING) return;
    const { calls, answers } = pipesBeside(this.socketPath, id);
    this.arriving.add(id);
    let readFd: number | undefined;
    let writeFd: number | undefined;
    try {
      await makePipes([calls, answers]);
      readFd = openToRead(calls);
      // The client opens this one last.
      for (const deadline = Date.now() + PIPE_TIMEOUT_MS; writeFd === undefined && Date.now() < deadline; ) {
        await delay(PIPE_POLL_MS);
        writeFd = openToWrite(answers);
      }
      if (writeFd !== undefined) this.accept(joinPipes(readFd, writeFd));
    } finally {
      if (readFd !== undefined && writeFd === undefined) closeSync(readFd);
      this.removePipes(id);
    }
  }

  /** Without their names, no one else can open them. */
  private removePipes(id: string): void {
    for (const path of Object.values(pipesBeside(this.socketPath, id))) rmSync(path, { force: true });
    this.arriving.delete(id);
  }
}
