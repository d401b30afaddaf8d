import { Screen } from '../test/support/screen.ts';
import { type Arena, TERMINAL } from './multiplexers/multiplexer.ts';

const PATIENCE_MS = 180_000;

/** Runs a job with a multiplexer's client on an emulated terminal, for what a search of its output cannot tell. */
export async function onScreen<T>({ attach, box }: Arena, job: (screen: Screen) => Promise<T>): Promise<T> {
  const screen = new Screen(attach, { cwd: box.repo, env: box.env, ...TERMINAL });
  return job(screen).finally(() => screen.dispose());
}

/** Looks after every write to the terminal, since polling would round the time up. */
export function millisecondsUntil(screen: Screen, isShown: () => boolean, start = performance.now()): Promise<number> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`It never showed:\n${screen.text}`)), PATIENCE_MS);
    const look = (): void => {
      const elapsed = performance.now() - start;
      if (!isShown()) return;
      clearTimeout(timer);
      listener.dispose();
      resolve(elapsed);
    };
    const listener = screen.terminal.onWriteParsed(look);
    look();
  });
}

/** Whether Spinney's sidebar, and not just a tile's title, has the word so many times. */
export function sidebarHas(screen: Screen, word: string, times: number): boolean {
  return screen.lines.filter((line) => line.split(/[│┃┌┏]/)[0].includes(word)).length >= times;
}
