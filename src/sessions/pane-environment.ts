import { mkdir } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { type Environment, omitVariables, unbound } from '../base/environment.ts';
import { readIfPresent } from '../base/files.ts';
import { CLI_SCRIPT } from '../base/install.ts';
import type { Project } from '../base/project.ts';
import { replaceFile } from '../base/state-file.ts';

/** Programs choose their escape sequences by these, and the outer terminal is not the one that they talk to. */
const OUTER_TERMINAL =
  /^(TERM_\w+|TERMCAP|TERMINAL_EMULATOR|LC_TERMINAL\w*|COLUMNS|LINES|WINDOWID|WINDOW|STY|TMUX|TMUX_PANE|VTE_VERSION|XTERM_\w+|WT_\w+|(ZELLIJ|KITTY|ITERM|WEZTERM|ALACRITTY|GHOSTTY|KONSOLE|GNOME_TERMINAL)(_\w+)?)$/;

const RUN = '"$SPINNEY_NODE" "$SPINNEY_CLI" "$@"';
const HOOK_RUNNER = 'spinney-hook';
const SCRIPTS = {
  spinney: `exec ${RUN}`,
  // Agents go ahead when a hook fails in any way but exit code 2 with a reason. Only the guard may stop them.
  [HOOK_RUNNER]: `${RUN} || [ "$1" != guard ] || { echo "Spinney's guard did not approve this call." >&2; exit 2; }`,
};

/** Makes the folder that puts `spinney` on a pane's PATH, however Spinney itself was started. */
async function launcherFolder(project: Project): Promise<string> {
  const folder = join(project.stateDir, 'bin');
  for (const [name, line] of Object.entries(SCRIPTS)) {
    const script = `#!/bin/sh\n${line}\n`;
    if ((await readIfPresent(join(folder, name))) === script) continue;
    await mkdir(folder, { recursive: true });
    await replaceFile(join(folder, name), script, { mode: 0o700 });
  }
  return folder;
}

export async function paneEnvironment(project: Project, client: Environment, own: Environment): Promise<Environment> {
  const launcher = await launcherFolder(project);
  const path = (client.PATH || '/usr/bin:/bin').split(delimiter).filter((folder) => folder !== launcher);
  return {
    ...omitVariables(unbound(client), (name) => OUTER_TERMINAL.test(name)),
    TERM: 'xterm-256color',
    COLORTERM: 'truecolor',
    PATH: [launcher, ...path].join(delimiter),
    SPINNEY_NODE: process.execPath,
    SPINNEY_CLI: CLI_SCRIPT,
    SPINNEY_PROJECT: project.root,
    SPINNEY_STATE_DIR: project.stateDir,
    SPINNEY_HOOK: join(launcher, HOOK_RUNNER),
    ...own,
  };
}
