import type { Size } from '../../protocol/api.ts';
import { TYPING_GAP_MS } from '../input/typing.ts';
import type { Ui } from '../ui.ts';
import { PromptPage } from './page.ts';

/** A page's title and hints, and the status bar. */
const CHROME_ROWS = 3;

/** Shows passphrase prompts one at a time, each in a pause in the typing, so that it takes no key meant for a pane. */
export function followPrompts(ui: Ui, lastKeyAt: () => number): void {
  const pages = new Map<string, PromptPage>();
  let timer: NodeJS.Timeout | undefined;
  const showNext = (): void => {
    clearTimeout(timer);
    const [next] = pages.values();
    if (ui.state.prompt || !next) return;
    const untilPauseMs = lastKeyAt() + TYPING_GAP_MS - performance.now();
    if (untilPauseMs > 0) timer = setTimeout(showNext, untilPauseMs).unref();
    else ui.update({ prompt: next, afterPrefix: false });
  };
  const open = (id: string): PromptPage => {
    const page = new PromptPage(ui, id, () => {
      if (ui.state.prompt === page) ui.update({ prompt: null });
      showNext();
    });
    pages.set(id, page);
    return page;
  };
  ui.client.on('prompt', ({ id, frame }) => {
    const page = pages.get(id) ?? open(id);
    if (frame) page.screen.apply(frame);
    if (ui.state.prompt === page) ui.update({});
    else showNext();
  });
  ui.client.on('promptEnd', ({ id }) => {
    const page = pages.get(id);
    pages.delete(id);
    page?.end();
  });

  let offered: Size | undefined;
  const offer = (): void => {
    const { size } = ui.state;
    if (size === offered) return;
    offered = size;
    ui.client.tell('offerTerminal', { ...size, rows: Math.max(1, size.rows - CHROME_ROWS) });
  };
  ui.on('change', offer);
  offer();
}
