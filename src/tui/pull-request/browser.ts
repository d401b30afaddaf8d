import { setTimeout as sleep } from 'node:timers/promises';
import { run } from '../../os/run.ts';

/** An opener that has not failed by then has become the browser, and runs for as long as that does. */
const FAILING_MS = 1500;

/** In the order to try them. Over ssh, the platform's own would open a window on the wrong machine. */
function openersFor(env: NodeJS.ProcessEnv): string[] {
  const chosen = env.BROWSER ? [env.BROWSER] : [];
  if (env.SSH_CONNECTION || env.SSH_TTY) return chosen;
  if (process.platform === 'darwin') return [...chosen, 'open'];
  return [
    ...chosen,
    ...(env.WSL_DISTRO_NAME ? ['wslview'] : []),
    ...(env.DISPLAY || env.WAYLAND_DISPLAY ? ['xdg-open'] : []),
  ];
}

/** Returns false if there is no browser to open it in. */
export async function openInBrowser(address: string, env: NodeJS.ProcessEnv): Promise<boolean> {
  for (const opener of openersFor(env)) {
    const ended = run([opener, address], { env, detached: true, ignoresOutput: true, outlivesUs: true });
    const { code } = await Promise.race([ended, sleep(FAILING_MS, { code: 0 }, { ref: false })]);
    if (code === 0) return true;
  }
  return false;
}
