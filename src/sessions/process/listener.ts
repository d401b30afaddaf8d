import { once } from 'node:events';
import { existsSync, lstatSync, readlinkSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { errnoOf, unlessFailing } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { preparePrivateFolder } from '../../os/socket-path.ts';

export interface Address {
  /** Projects remember this. Each successor takes it over, and no other server ever has it. */
  socket: string;
  /** A link to the socket, by which a project finds a server to join. */
  link: string;
}

/** The terminal server's socket. */
export class Listener {
  private server?: Server;

  constructor(
    readonly address: Address,
    private readonly accept: (socket: Socket) => void,
  ) {}

  /** Listens under a passing name, and returns that. Node removes the name that it knows when a listener closes. */
  async prepare(): Promise<string> {
    const folder = dirname(this.address.socket);
    const path = join(folder, `${newId()}.new`);
    preparePrivateFolder(folder);
    const server = createServer(this.accept).listen(path);
    await once(server, 'listening');
    this.server?.close();
    this.server = server;
    return path;
  }

  /** Returns false if another server has the link. */
  async open(): Promise<boolean> {
    const { socket, link } = this.address;
    if (!existsSync(socket)) renameSync(await this.prepare(), socket);
    try {
      if (!lstatSync(link, { throwIfNoEntry: false })) symlinkSync(socket, link);
    } catch (error) {
      if (errnoOf(error) !== 'EEXIST') throw error;
    }
    return this.hasLink;
  }

  close(): void {
    this.server?.close();
  }

  remove(): void {
    if (this.hasLink) rmSync(this.address.link, { force: true });
    rmSync(this.address.socket, { force: true });
  }

  private get hasLink(): boolean {
    return unlessFailing(() => readlinkSync(this.address.link)) === this.address.socket;
  }
}
