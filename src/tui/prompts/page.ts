import { DECLINE } from '../../base/prompts.ts';
import { bare, hostOf } from '../../protocol/host-names.ts';
import type { Drawing, Page } from '../dialogs/page.ts';
import { PageFrame } from '../dialogs/page-frame.ts';
import { PaneScreen } from '../draw/pane-screen.ts';
import type { Regions } from '../draw/regions.ts';
import type { Rect } from '../geometry.ts';
import type { Input } from '../input/decoder.ts';
import { nameIn } from '../input/key-names.ts';
import type { Ui } from '../ui.ts';
import type { Hint } from '../views/key-hints.tsx';

const ASKING_HINTS: Hint[] = [
  ['Enter', 'answer'],
  ['Esc', 'cancel'],
];
const OVER_HINTS: Hint[] = [['Enter', 'close']];

/** The terminal on which gpg, ssh or git asks for a passphrase. It takes every key, the prefix too. */
export class PromptPage implements Page {
  readonly kind = 'page';
  readonly screen = new PaneScreen();
  /** How far the user has got with an answer. */
  answer: 'none' | 'begun' | 'given' = 'none';
  private isOver = false;

  constructor(
    private readonly ui: Ui,
    private readonly id: string,
    private readonly onClose: () => void,
  ) {}

  input(input: Input): void {
    const name = nameIn(input);
    const declines = name === 'Esc' || name === 'Ctrl+c';
    const key = 'key' in input ? input.key : input.paste;
    this.answer = declines || name === 'Enter' || /[\r\n]$/.test(key) ? 'given' : 'begun';
    if (this.isOver) this.end();
    else this.send(declines ? DECLINE : key);
  }

  /** It stays for the rest of a passphrase that is half typed. */
  end(): void {
    this.isOver = true;
    if (this.answer === 'begun') this.ui.update({});
    else this.onClose();
  }

  draw(screen: Rect, regions: Regions): Drawing {
    const frame = new PageFrame(screen, regions);
    const { body } = frame;
    const host = hostOf(this.id);
    const title = `git is waiting for you${host ? ` on ${host}` : ''}`;
    if (this.isOver) {
      frame.chrome({ label: 'passphrase', title: 'The question has gone', alert: '' }, OVER_HINTS);
      frame.text(body, [[], [['What you type here goes nowhere.']]]);
      return { layers: frame.layers, cursor: null };
    }
    frame.chrome({ label: 'passphrase', title, alert: '' }, ASKING_HINTS);
    const { grid, cursor } = this.screen;
    const isInside = cursor && cursor[0] < body.columns && cursor[1] < body.rows;
    return {
      layers: [{ rect: body, grid }, ...frame.layers],
      cursor: isInside ? [body.x + cursor[0], body.y + cursor[1], cursor[2]] : null,
    };
  }

  private send(key: string): void {
    this.ui.client.tell('promptInput', { id: bare(this.id), key }, { host: hostOf(this.id) });
  }
}
