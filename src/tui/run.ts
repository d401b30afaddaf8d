import { unwatchFile, watchFile } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import type { Project } from '../base/project.ts';
import { plural } from '../base/text.ts';
import type { Client } from '../client/client.ts';
import { ProjectList } from '../client/projects/project-list.ts';
import { ShownProjects } from '../client/projects/shown-projects.ts';
import type { ActionName } from '../config/keys.ts';
import { loadSettings, type Settings, userSettingsPath } from '../config/settings.ts';
import { optimise, tuneGarbageCollector } from '../os/v8-tuning.ts';
import { isNoProject } from '../protocol/connection/known-projects.ts';
import { hasEnded } from '../protocol/sessions.ts';
import { prefixKeys } from '../terminal/input/key-names.ts';
import { followQueue } from './app/actions/submit-merge.ts';
import { perform } from './app/actions/table.ts';
import { fromSaved } from './app/saved-state.ts';
import { blankState, isOutside, type UiSettings, withOverview } from './app/state.ts';
import { requireTerminal, terminalSize } from './app/terminal.ts';
import { Ui } from './app/ui.ts';
import { runUiLoop } from './app/ui-loop.ts';
import { inherit, runSuccessor } from './app/upgrade.ts';
import { followTaskDetails } from './backlog/details.ts';
import { keymapOf } from './input/keymap.ts';
import { followAbsences } from './pages/inbox/away.ts';
import { followReplies } from './pages/inbox/replies.ts';
import { followHosts } from './pages/ssh-question.tsx';
import { followClock } from './sidebar/clock.ts';

const SETTINGS_POLL_MS = 1000;
/** The first screens are drawn by then. */
const START_MS = 1000;

export interface Opening {
  /** The session to open on, in place of the one that had focus last. */
  focus?: string;
  /** What to do first. */
  action?: ActionName;
  subfolder: string;
  checkout?: string;
  /** What to tell the user first. */
  notice?: string;
}

function uiSettingsIn(settings: Settings, env: NodeJS.ProcessEnv): UiSettings {
  const { prefix, mouse = true, notify } = settings;
  const keys = prefixKeys(prefix, env);
  return { prefixKeys: keys, keymap: keymapOf(settings, keys), mouse, notify };
}

/**
 * Checks that the UI can run, before anything is started for it. The function that it returns runs the UI until the
 * user detaches, and gives a parting line.
 */
export async function prepareUi(
  project: Project,
  env: NodeJS.ProcessEnv,
): Promise<(client: Client, opening: Opening) => Promise<string>> {
  requireTerminal(env);
  const settings = await loadSettings(project, env);
  return async (own, opening) => {
    // A UI that ran in one of a project's panes would show itself.
    const isOther = ({ root }: Project): boolean => root !== project.root && root !== env.SPINNEY_PROJECT;
    const client = new ShownProjects(new ProjectList(project, env, isOther), own, isNoProject(project));
    const ui = await attach(client, opening, uiSettingsIn(settings, env));
    await inherit(ui, project);
    setV8Flags();
    const apply = (current: Settings): void => {
      ui.update(uiSettingsIn(current, env));
      const warnings = [...current.warnings, ...ui.state.keymap.clashes];
      if (warnings.length > 0) ui.say(warnings.join(' '));
    };
    apply(settings);
    const path = userSettingsPath(env);
    watchFile(path, { interval: SETTINGS_POLL_MS }, () =>
      ui.attempt(async () => apply(await loadSettings(project, env))),
    );
    const noteLeaving = followAbsences(ui, env);
    const { signal, install } = await runUiLoop(ui, env).finally(() => {
      unwatchFile(path);
      client.removeAllListeners().close();
      return noteLeaving();
    });
    if (install) await runSuccessor(ui, project, install);
    if (signal) process.kill(process.pid, signal);
    const running = ui.state.sessions.filter(({ state, queued }) => !queued && !hasEnded(state)).length;
    return running > 0
      ? `Detached from ${plural(running, 'running session')}. "spinney" brings you back.`
      : 'Detached.';
  };
}

async function attach(client: Client, opening: Opening, uiSettings: UiSettings): Promise<Ui> {
  const { focus, action, subfolder, checkout, notice } = opening;
  const ui = new Ui(blankState(terminalSize(), uiSettings), client, subfolder);
  ui.checkout = checkout;
  followHosts(ui);
  followClock(ui);
  // Listening first: events may arrive in the same read as the answer, and are newer than it.
  let heard = false;
  client.on('sessions', (overview) => {
    heard = true;
    ui.update(withOverview(ui.state, overview));
  });
  client.on('notice', ({ text }) => ui.say(text));
  client.on('failure', (error) => ui.showError(error));
  const { layout, ...overview } = await client.call('attach', {});
  ui.update(fromSaved(layout, overview.sessions));
  if (isOutside(overview)) ui.update({ showsAll: true });
  ui.update(withOverview(ui.state, heard ? ui.state : overview));
  ui.focus(focus);
  followQueue(ui);
  followReplies(ui);
  followTaskDetails(ui);
  if (notice) ui.say(notice);
  if (action) perform(ui, action);
  return ui;
}

/** No one starts the UI for us, so it sets V8's flags itself. Call it once all is loaded: a changed flag voids compiled forms. */
function setV8Flags(): void {
  // The young generation stays as small as it is.
  setFlagsFromString('--semi-space-growth-factor=1');
  tuneGarbageCollector();
  optimise('late');
  // To optimise code that is about to cool down would take a core from the first frame.
  setFlagsFromString('--no-turbofan');
  setTimeout(() => setFlagsFromString('--turbofan'), START_MS).unref();
}
