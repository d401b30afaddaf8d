import type { Peer } from '../../protocol/connection/builds.ts';
import type { Call } from '../../protocol/connection/wire.ts';
import { isViewMethod } from '../../protocol/view.ts';
import { announce, type Reply, Sender, type StreamClient } from '../client.ts';
import { PanesLink } from './panes-link.ts';
import { ProjectLink, type Reach } from './project-link.ts';

/** A project's two servers on this machine, as one client. It lasts until the project server is told to stop. */
export class MachineClient extends Sender {
  private readonly project: ProjectLink;
  private readonly panes: PanesLink;
  private upgradedTo?: string;

  constructor(first: StreamClient, stateDir: string, reach: Reach) {
    super();
    this.project = new ProjectLink(first, stateDir, reach);
    this.panes = new PanesLink(this.project);
    for (const link of [this.project, this.panes]) {
      link.on('event', (name, data) => announce(this, name, data)).on('caughtUp', () => this.emit('caughtUp'));
      link.on('upgraded', (install) => {
        if (install.build === this.upgradedTo) return;
        this.upgradedTo = install.build;
        this.emit('upgraded', install);
      });
    }
    this.panes.on('terminalServerChanged', () => this.emit('terminalServerChanged'));
    this.project.on('close', (reason) => {
      this.panes.close();
      this.emit('close', reason);
    });
  }

  /** The project server's build. */
  get server(): Peer {
    return this.project.server;
  }

  get isOpen(): boolean {
    return this.project.isOpen;
  }

  send(call: Omit<Call, 'id'>, reply?: Reply): void {
    (isViewMethod(call.method) ? this.panes : this.project).send(call, reply);
  }

  /** While it is paused, both servers see a slow client. */
  setPaused(isPaused: boolean): void {
    this.project.setPaused(isPaused);
    this.panes.setPaused(isPaused);
  }

  close(): void {
    this.panes.close();
    this.project.close();
  }
}
