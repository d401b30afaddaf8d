import type { Client } from '../client/client.ts';
import { Survey } from './survey.ts';

/** Tells the server when this client is the one in use, and what its terminal looks like. */
export class Presence {
  readonly survey: Survey;
  private isOvertaken = false;
  private isNewsQueued = false;

  constructor(
    private readonly client: Client,
    write: (questions: string) => void,
  ) {
    this.survey = new Survey(write, () => this.onNews());
    client.on('overtaken', () => {
      this.isOvertaken = true;
    });
    this.announce();
  }

  onUse(): void {
    if (this.isOvertaken) this.announce();
  }

  /** However many answers one read brings, they are passed on once. */
  private onNews(): void {
    if (this.isNewsQueued) return;
    this.isNewsQueued = true;
    queueMicrotask(() => {
      this.isNewsQueued = false;
      if (!this.isOvertaken) this.announce();
    });
  }

  private announce(): void {
    this.isOvertaken = false;
    this.client.tell('terminal', { appearance: this.survey.appearance });
  }
}
