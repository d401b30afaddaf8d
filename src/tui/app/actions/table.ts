import type { ActionName } from '../../../config/keys.ts';
import { drop, goToBacklog, moveBy, startNow } from '../../backlog/actions.ts';
import { editTask } from '../../backlog/edit.tsx';
import { openTask } from '../../backlog/page.tsx';
import { enterCopyMode, pasteCopied } from '../../copy/actions.ts';
import { chooseToAdopt, release } from '../../dialogs/adopt.tsx';
import { discard, discardMarked } from '../../dialogs/discard.tsx';
import { merge, openQueue } from '../../dialogs/merge.tsx';
import { newQueued, newSession, newSessionFrom } from '../../dialogs/new-session/dialog.tsx';
import { findSession, openPalette } from '../../dialogs/palette.tsx';
import { push } from '../../dialogs/push.tsx';
import { rename } from '../../dialogs/rename.tsx';
import { sendPrompt } from '../../dialogs/send.tsx';
import { sync } from '../../dialogs/sync.tsx';
import { undo } from '../../dialogs/undo.tsx';
import { openActivity } from '../../pages/activity.tsx';
import { openCheck } from '../../pages/check/page.tsx';
import { openConflicts } from '../../pages/conflicts.tsx';
import { openHelp } from '../../pages/help.tsx';
import { openInbox } from '../../pages/inbox/page.tsx';
import { openRace } from '../../pages/race.tsx';
import { openReview } from '../../pages/review/page.tsx';
import { openTimeline } from '../../pages/timeline/page.tsx';
import { cleanUp, showPullRequest } from '../../pull-request/actions.ts';
import { focusedSession, type UiState } from '../state.ts';
import type { Ui } from '../ui.ts';
import { type Action, type Actions, onFocused, onOwner, onRow } from './action.ts';
import { hide, nextLayout, resize, showAll, swap, toggleAllProjects, toggleSidebar, zoom } from './arrange.ts';
import { askAboutLastFailure } from './ask-to-fix.ts';
import { devServer, editWorktree, shell, shellBeside } from './beside.ts';
import { toggleCheckAhead } from './check-ahead.ts';
import { focusSidebar, jump, moveFocus, nextWaiting, startFiltering, stepFocus } from './focus.ts';
import { mark, markAll, onMarked, onStarted } from './marked.ts';
import { cancel, fork, resume, resumeInterrupted, resumeMarked, stop, stopMarked } from './sessions.ts';
import { toggleWhenReady } from './when-ready.ts';

const SESSIONS = {
  new: { description: 'new session in its own worktree', run: newSession },
  newFrom: { description: 'new session from a branch that you pick', run: newSessionFrom },
  adopt: { description: 'adopt a worktree that you already have', run: chooseToAdopt },
  release: { description: 'give an adopted one back; its files stay', run: onOwner(release) },
  shell: { description: 'shell in the main checkout', run: shell },
  shellHere: { description: 'shell beside it, in its worktree', run: onOwner(shellBeside) },
  dev: { description: 'run its dev server beside it', run: onOwner(devServer) },
  editor: { description: 'open its worktree in your editor', run: onOwner(editWorktree) },
  fork: { description: 'fork it, with its work and conversation', run: onOwner(fork) },
  timeline: {
    description: 'timeline: rewind or fork at any turn',
    run: onOwner((ui, session) => ui.awaitDialog(openTimeline(ui, session))),
  },
  send: { description: 'send a prompt to it or the marked ones', run: onStarted(sendPrompt) },
  mark: { description: 'mark it, or unmark it', run: onRow(mark) },
  markAll: { description: 'mark all in the sidebar, or none', run: markAll },
  rename: { description: 'rename it', run: onRow(rename) },
  activity: { description: 'show what it wrote and what was denied', run: onOwner(openActivity) },
  stop: { description: 'stop it or the marked ones; work stays', run: onMarked(stopMarked, stop) },
  resume: { description: 'resume or restore it, or the marked ones', run: onMarked(resumeMarked, resume) },
  resumeInterrupted: { description: 'resume all that a crash interrupted', run: resumeInterrupted },
} satisfies Actions;

const BACKLOG = {
  newQueued: { description: 'queue a task, or a list of them', run: newQueued },
  backlog: { description: 'go to the queued tasks', run: goToBacklog },
} satisfies Actions;

/** What these actions do instead while a queued task has the focus. */
const ON_QUEUED: Actions = {
  editor: { description: 'edit the queued task', run: onRow(editTask) },
  review: { description: 'read its whole prompt', run: onRow(openTask) },
  resume: { description: 'start it now, or the marked ones', run: onMarked(resumeMarked, startNow) },
  discard: { description: 'drop it, or the marked ones', run: onMarked(discardMarked, drop) },
  whenReady: { description: 'merge it when ready, or call that off', run: onRow(toggleWhenReady) },
  resizeUp: { description: 'move it one place earlier', run: onRow(moveBy(-1)) },
  resizeDown: { description: 'move it one place later', run: onRow(moveBy(1)) },
  swapBack: { description: 'move it to the front of the backlog', run: onRow(moveBy(Number.NEGATIVE_INFINITY)) },
  swapForward: { description: 'move it to the end of the backlog', run: onRow(moveBy(Number.POSITIVE_INFINITY)) },
};

const LANDING = {
  review: { description: 'review its changes', run: onOwner(openReview) },
  conflicts: { description: 'show conflicts and a merge order', run: openConflicts },
  check: { description: 'check all work together, or the marked', run: openCheck },
  merge: { description: 'merge it, or the marked sessions', run: onStarted(merge) },
  queue: { description: 'the merge queue', run: openQueue },
  fix: { description: 'ask the agent to fix a merge or a check', run: askAboutLastFailure },
  whenReady: { description: 'merge it when ready, or call that off', run: onOwner(toggleWhenReady) },
  checkAhead: { description: 'check after each turn, or stop that', run: toggleCheckAhead },
  sync: { description: 'merge its target into its worktree', run: onOwner(sync) },
  push: { description: 'push its branch, or open a pull request', run: onOwner(push) },
  pullRequest: { description: 'show its pull request in your browser', run: onOwner(showPullRequest) },
  cleanUp: { description: 'clean up after its merged pull request', run: onOwner(cleanUp) },
  race: { description: 'compare a race, and pick its winner', run: (ui) => openRace(ui) },
  discard: { description: 'discard it, or the marked sessions', run: onMarked(discardMarked, discard) },
  undo: { description: 'undo a merge, discard, rewind or revert', run: (ui) => ui.awaitDialog(undo(ui)) },
  cancel: { description: 'cancel an operation that is stuck', run: cancel },
} satisfies Actions;

const GENERAL = {
  copyMode: { description: 'copy mode: scroll, search and select', run: onFocused(enterCopyMode) },
  paste: { description: 'paste what was copied', run: onFocused(pasteCopied) },
  palette: { description: 'find a command', run: (ui): void => openPalette(ui, actionsIn(ui.state)) },
  help: { description: 'help: all keys', run: (ui): void => openHelp(ui, ACTION_GROUPS) },
  detach: { description: 'detach; the sessions keep running', run: (ui) => void ui.emit('detach') },
} satisfies Actions;

const FOCUS = {
  inbox: { description: 'inbox: answer all that needs you', run: openInbox },
  waiting: { description: 'go to the session that waited longest', run: nextWaiting },
  left: { description: 'go left', run: moveFocus('left') },
  down: { description: 'go down', run: moveFocus('down') },
  up: { description: 'go up', run: moveFocus('up') },
  right: { description: 'go right', run: moveFocus('right') },
  jump: { description: 'go to the session with that number', run: jump },
  next: { description: 'next session', run: stepFocus(1) },
  previous: { description: 'previous session', run: stepFocus(-1) },
  last: { description: 'the session that had the focus before', run: (ui) => ui.focus(ui.state.previousFocus) },
  find: { description: 'find a session by name or task', run: findSession },
  filter: { description: 'filter the sidebar', run: startFiltering },
  sidebar: { description: 'focus the sidebar: no prefix needed', run: focusSidebar },
} satisfies Actions;

const LAYOUT = {
  zoom: { description: 'zoom', run: onFocused(zoom) },
  layout: { description: 'next layout: tiled, or one large', run: nextLayout },
  allProjects: { description: 'tiles of all projects, or of this one', run: toggleAllProjects },
  swapBack: { description: 'swap its tile with the one before', repeats: true, run: onFocused(swap(-1)) },
  swapForward: { description: 'swap its tile with the one after', repeats: true, run: onFocused(swap(1)) },
  resizeLeft: { description: 'move its border left', repeats: true, run: resize('left') },
  resizeDown: { description: 'move its border down', repeats: true, run: resize('down') },
  resizeUp: { description: 'move its border up', repeats: true, run: resize('up') },
  resizeRight: { description: 'move its border right', repeats: true, run: resize('right') },
  evenOut: { description: 'put all borders back', run: (ui) => ui.update({ splits: {}, sidebarColumns: null }) },
  hide: { description: 'hide its tile, or show it again', run: onFocused(hide) },
  showAll: { description: 'show all hidden tiles', run: showAll },
  hideSidebar: { description: 'hide or show the sidebar', run: toggleSidebar },
} satisfies Actions;

export const ACTION_GROUPS: Record<string, Actions> = {
  Sessions: SESSIONS,
  Backlog: BACKLOG,
  'On a queued task': ON_QUEUED,
  Landing: LANDING,
  General: GENERAL,
  Focus: FOCUS,
  Layout: LAYOUT,
};

/** The one table behind keys, the palette, help and the manual. Its keys are in config/keys.ts. */
export const ACTIONS: Record<ActionName, Action> = {
  ...SESSIONS,
  ...BACKLOG,
  ...LANDING,
  ...GENERAL,
  ...FOCUS,
  ...LAYOUT,
};

/** As they are for what has the focus, and with those first that are particular to it. */
function actionsIn(state: UiState): Record<ActionName, Action> {
  return focusedSession(state)?.queued ? { ...ON_QUEUED, ...ACTIONS, ...ON_QUEUED } : ACTIONS;
}

export function perform(ui: Ui, name: ActionName, key = ''): void {
  ui.attempt(() => actionsIn(ui.state)[name].run(ui, key));
}
