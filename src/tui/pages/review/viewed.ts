import type { Client } from '../../../client/client.ts';
import type { FileChange, ViewedFile } from '../../../protocol/methods/review.ts';

const keyOf = ({ path, version }: ViewedFile): string => `${version} ${path}`;

/** Which changes to files the user has marked as viewed. A file that changes again has another version, and so no mark. */
export class Viewed {
  private keys = new Set<string>();
  private calls = 0;

  constructor(
    private readonly client: Client,
    private readonly session: string,
  ) {}

  has(file: FileChange): boolean {
    return this.keys.size > 0 && this.keys.has(keyOf(file));
  }

  load(): Promise<void> {
    return this.call();
  }

  /** It shows at once, and is taken back if the server does not store it. */
  async set({ path, version }: FileChange, isViewed: boolean): Promise<void> {
    const show = (isMarked: boolean): unknown => this.keys[isMarked ? 'add' : 'delete'](keyOf({ path, version }));
    show(isViewed);
    await this.call({ path, version, isViewed }).catch((error: unknown) => {
      show(!isViewed);
      throw error;
    });
  }

  private async call(mark?: ViewedFile & { isViewed: boolean }): Promise<void> {
    const number = ++this.calls;
    const { viewed } = await this.client.call('viewed', { session: this.session, mark });
    // An earlier answer lacks the later marks.
    if (number === this.calls) this.keys = new Set(viewed.map(keyOf));
  }
}
