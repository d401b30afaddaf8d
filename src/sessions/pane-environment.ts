import { join } from 'node:path';
import { type Environment, omitVariables, unbound } from '../base/environment.ts';
import { CLI_SCRIPT } from '../base/install.ts';
import type { Project } from '../base/project.ts';
import { withoutPrompts } from '../os/askpass.ts';
import { pathStartingWith } from '../os/search-path.ts';
import { HOOK_RUNNER, launcherFolder } from './launcher-scripts.ts';

/** Programs choose their escape sequences by these, and the outer terminal is not the one that they talk to. */
const OUTER_TERMINAL =
  /^(TERM_\w+|TERMCAP|TERMINAL_EMULATOR|LC_TERMINAL\w*|COLUMNS|LINES|WINDOWID|WINDOW|STY|TMUX|TMUX_PANE|VTE_VERSION|XTERM_\w+|WT_\w+|(ZELLIJ|KITTY|ITERM|WEZTERM|ALACRITTY|GHOSTTY|KONSOLE|GNOME_TERMINAL)(_\w+)?)$/;

export async function paneEnvironment(project: Project, client: Environment, own: Environment): Promise<Environment> {
  const launcher = await launcherFolder(project);
  return {
    ...omitVariables(withoutPrompts(unbound(client)), (name) => OUTER_TERMINAL.test(name)),
    TERM: 'xterm-256color',
    COLORTERM: 'truecolor',
    PATH: pathStartingWith(launcher, client),
    SPINNEY_NODE: process.execPath,
    SPINNEY_CLI: CLI_SCRIPT,
    SPINNEY_PROJECT: project.root,
    SPINNEY_STATE_DIR: project.stateDir,
    SPINNEY_HOOK: join(launcher, HOOK_RUNNER),
    ...own,
  };
}
