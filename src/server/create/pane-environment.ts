import { mkdir, readlink, rename, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { type Environment, omitVariables, unbound } from '../../base/environment.ts';
import { newId } from '../../base/ids.ts';
import { CLI_SCRIPT } from '../../base/install.ts';
import type { Project } from '../../base/project.ts';
import { replaceIfDifferent } from '../../base/state-file.ts';
import { withoutPrompts } from '../../os/askpass.ts';
import { pathStartingWith } from '../../os/search-path.ts';
import { UMASK } from '../../os/umask.ts';
import type { Program } from '../../protocol/terminal-server.ts';

/** Programs choose their escape sequences by these, and the outer terminal is not the one that they talk to. */
const OUTER_TERMINAL =
  /^(TERM_\w+|TERMCAP|TERMINAL_EMULATOR|LC_TERMINAL\w*|COLUMNS|LINES|WINDOWID|WINDOW|STY|TMUX|TMUX_PANE|VTE_VERSION|XTERM_\w+|WT_\w+|(ZELLIJ|KITTY|ITERM|WEZTERM|ALACRITTY|GHOSTTY|KONSOLE|GNOME_TERMINAL)(_\w+)?)$/;
/** Such as SSH_TTY, zsh's TTY and powerlevel10k's _P9K_TTY. */
const TERMINAL_VARIABLE = /^(\w+_)?TTY$/;
/** A shell drops these from its environment: dash the names that it could not set, and bash its prompts. */
const LOST_IN_A_SHELL = /^(PS[12]|\d.*|.*\W.*)$/;

const HOOK_RUNNER = 'spinney-hook';
/** Well under the 30 seconds that agents give a hook, after which some go ahead with the call. */
const GUARD_DEADLINE_SECONDS = 20;

/** Links beside the scripts, and not variables, since a program outlives an upgrade that may move both. */
const LINKS = { '.node': process.execPath, '.cli': CLI_SCRIPT };
const RUN = `"\${0%/*}/.node" "\${0%/*}/.cli" "$@"`;

const SPINNEY = `#!/bin/sh
[ "$*" != guard ] || exec "$SPINNEY_HOOK" guard
exec ${RUN}
`;

/**
 * Agents go ahead when a hook fails in any way but exit code 2 with a reason. Only the guard may stop them.
 *
 * The deadline is kept here, since a guard that is stuck cannot keep it. One that waits on a hung disk may not even
 * die, so nothing waits for its end, and it never holds the agent's output pipes: its lines are passed on.
 */
const HOOK = `#!/bin/sh
[ "$1" = guard ] || { ${RUN}; exit 0; }
exec 3<&0
{
  PATH=$PATH:/bin:/usr/bin sleep ${GUARD_DEADLINE_SECONDS} >/dev/null 2>&1 3<&- &
  timer=$!
  (
    trap 'kill -KILL $!; exit' ALRM
    ${RUN} <&3 3<&- &
    wait $!
    printf '\\nended %s\\n' $?
    kill $timer 2>/dev/null
  ) &
  if wait $timer 2>/dev/null; then
    kill -ALRM $!
    echo 'The check took too long. Try again, in smaller steps. If this repeats, tell the user.'
    echo 'ended late'
  fi
} 2>&1 | {
  while IFS= read -r line; do
    case $line in
      'ended 0') exit 0 ;;
      'ended '*) break ;;
      '{'*) printf '%s\\n' "$line" ;;
      ?*) printf '%s\\n' "$line" >&2 ;;
    esac
  done
  echo "Spinney's guard did not approve this call." >&2
  exit 2
}
`;

/** By these scripts, programs in a pane reach this build, however it was started. Returns their folder. */
export async function writeLaunchers({ stateDir }: Project): Promise<string> {
  const folder = join(stateDir, 'bin');
  await mkdir(folder, { recursive: true });
  for (const [name, target] of Object.entries(LINKS)) {
    const link = join(folder, name);
    if ((await readlink(link).catch(() => '')) === target) continue;
    const draft = `${link}-${newId()}`;
    await symlink(target, draft);
    await rename(draft, link);
  }
  for (const [name, script] of Object.entries({ spinney: SPINNEY, [HOOK_RUNNER]: HOOK }))
    await replaceIfDifferent(join(folder, name), script, { mode: 0o700 });
  return folder;
}

export async function paneEnvironment(project: Project, client: Environment, own: Environment): Promise<Environment> {
  const launcher = await writeLaunchers(project);
  return {
    ...omitVariables(withoutPrompts(unbound(client)), (name) => OUTER_TERMINAL.test(name)),
    TERM: 'xterm-256color',
    COLORTERM: 'truecolor',
    PATH: pathStartingWith(launcher, client),
    SPINNEY_PROJECT: project.root,
    SPINNEY_STATE_DIR: project.stateDir,
    SPINNEY_HOOK: join(launcher, HOOK_RUNNER),
    ...own,
  };
}

/**
 * Has GPG_TTY, and whatever else named the outer terminal, name the program's own. A pty has no name until its program
 * has started, so a shell goes first. Only the variables' names, which are plain words, are shell text.
 */
export function onOwnTerminal({ command, cwd, env }: Program): Program {
  const outer = Object.keys(env).filter((name) => TERMINAL_VARIABLE.test(name) && env[name]?.startsWith('/'));
  const copies = outer.filter((name) => !LOST_IN_A_SHELL.test(name)).map((name) => `${name}="$GPG_TTY"`);
  // The terminal server's own may be that of another project.
  const umask = `umask ${UMASK.toString(8)}`;
  const script = `${umask}; GPG_TTY=$(command -p tty 2>/dev/null || tty); export GPG_TTY ${copies.join(' ')}; exec "$@"`;
  const lost = Object.entries(env).flatMap(([name, value]) => (LOST_IN_A_SHELL.test(name) ? `${name}=${value}` : []));
  // env would take a program with = in its name for one more variable.
  const restore = lost.length > 0 && !command[0]?.includes('=') ? ['/usr/bin/env', '--', ...lost] : [];
  return { command: ['/bin/sh', '-c', script, 'spinney', ...restore, ...command], cwd, env };
}
