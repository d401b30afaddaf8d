import type { ReactElement } from 'react';
import { DECLINE } from '../../os/askpass.ts';
import type { Size } from '../../protocol/api.ts';
import { bare, hostOf } from '../../protocol/host-names.ts';
import { TYPING_GAP_MS } from '../../protocol/keys.ts';
import { PaneScreen } from '../../terminal/cells/grid.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { nameIn } from '../../terminal/input/key-names.ts';
import type { Ui } from '../app/ui.ts';
import { Cells } from '../widgets/cells.tsx';
import { Notice, PAGE_FRAME_ROWS, PageFrame } from '../widgets/frames.tsx';
import { CANCEL, DONE, hintsOf, stepOf } from '../widgets/keys.tsx';

/** A program on the server that is asking, and the terminal that it asks on. */
interface Prompt {
  id: string;
  screen: PaneScreen;
  /** How far the user has got with an answer. */
  answer: 'none' | 'begun' | 'given';
  /** The program no longer waits. The page stays until it is answered, or the passphrase would go to a pane. */
  isOver: boolean;
}

/** The terminal on which gpg, ssh or git asks for a passphrase. It takes every key, the prefix too. */
function PassphrasePage({ prompt, onInput }: { prompt: Prompt; onInput(input: Input): void }): ReactElement {
  const { id, screen, isOver } = prompt;
  const host = hostOf(id);
  const title = isOver ? 'The question has gone' : `git is waiting for you${host ? ` on ${host}` : ''}`;
  const hints = hintsOf(isOver ? [{ ...DONE, hint: 'close' }] : [{ ...DONE, hint: 'answer' }, CANCEL]);
  return (
    <PageFrame label="passphrase" title={title} keys={[]} hints={hints} onOther={onInput}>
      {isOver ? <Notice paragraphs={['What you type here goes nowhere.']} /> : <Cells paint={() => screen} />}
    </PageFrame>
  );
}

/** The room that the page has for the program's terminal. One more row is the status bar's. */
export function promptSizeIn({ columns, rows }: Size): Size {
  return { columns, rows: Math.max(1, rows - PAGE_FRAME_ROWS - 1) };
}

/** Shows passphrase prompts one at a time, each in a pause in the typing, so that it takes no key meant for a pane. */
export function followPrompts(ui: Ui, keyboard: { lastKeyAt: number }): void {
  const prompts = new Map<string, Prompt>();
  let shown: Prompt | undefined;
  let timer: NodeJS.Timeout | undefined;

  const showNext = (): void => {
    clearTimeout(timer);
    const [next] = prompts.values();
    if (shown || !next) return;
    const untilPauseMs = keyboard.lastKeyAt + TYPING_GAP_MS - performance.now();
    if (untilPauseMs > 0) {
      timer = setTimeout(showNext, untilPauseMs).unref();
      return;
    }
    shown = next;
    ui.openPassphrase(<PassphrasePage prompt={next} onInput={(input) => type(next, input)} />);
  };
  const end = (prompt: Prompt): void => {
    prompt.isOver = true;
    if (prompt === shown && prompt.answer === 'given') {
      shown = undefined;
      ui.update({ passphrase: null });
    }
    ui.redraw();
    showNext();
  };
  const type = (prompt: Prompt, input: Input): void => {
    const declines = stepOf(CANCEL, input);
    const key = 'key' in input ? input.key : input.paste;
    prompt.answer = declines || nameIn(input) === 'Enter' || /[\r\n]$/.test(key) ? 'given' : 'begun';
    const { id, isOver } = prompt;
    if (isOver) end(prompt);
    else ui.client.tell('promptInput', { id: bare(id), key: declines ? DECLINE : key }, { host: hostOf(id) });
  };

  ui.client.on('prompt', ({ id, frame }) => {
    const prompt = prompts.get(id) ?? { id, screen: new PaneScreen(), answer: 'none', isOver: false };
    prompts.set(id, prompt);
    if (frame) prompt.screen.apply(frame);
    if (prompt === shown) ui.redraw();
    else showNext();
  });
  ui.client.on('promptEnd', ({ id }) => {
    const prompt = prompts.get(id);
    prompts.delete(id);
    if (prompt) end(prompt);
  });
}
