import { groupBy, pickBy, sortBy } from 'es-toolkit';
import type { SettingsFile } from '../../config/schema.ts';
import type { Overview, Size } from '../../protocol/api.ts';
import type { QueuedDetails } from '../../protocol/methods/backlog.ts';
import type { Happening } from '../../protocol/methods/inbox.ts';
import type { QueueState } from '../../protocol/methods/landing.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import type { Drawing } from '../../terminal/cells/compositor.ts';
import type { Rect } from '../../terminal/cells/geometry.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import type { NewSessionForm } from '../dialogs/new-session/form.ts';
import type { Keymap } from '../input/keymap.ts';
import { hasRoomForSidebar, tileOf, tileOrder } from '../layout/screen.ts';
import { withNumbers } from '../sidebar/numbers.ts';
import { EMPTY_FIELD, type Field } from '../widgets/editor/field.ts';
import type { Hint } from '../widgets/keys.tsx';
import type { Modal } from './modal.tsx';
import { fromSaved, type SavedState } from './saved-state.ts';

/** Lies over one pane, whose program runs on beneath it, and takes that pane's keys. */
export interface PaneOverlay {
  /** For the status bar, while its pane has the focus. */
  readonly title: string;
  readonly hints: Hint[];
  input(input: Input): void;
  /** Undefined leaves the pane as it is, for an overlay that has nothing to show yet. */
  draw(pane: Rect, withColour: boolean): Drawing | undefined;
  /** Called when it is taken away, or its session goes. */
  dispose(): void;
}

/** All that the screen shows, apart from the panes' cells. */
export interface UiState extends Overview, SavedState {
  size: Size;
  /** The terminal's, if it has said. */
  background?: string;
  /** Whether diffs are shown side by side, once the user has chosen. */
  isSideBySide?: boolean;
  /** Session ids. */
  marked: string[];
  filter: Field;
  /** The filter has the keyboard. */
  isFiltering: boolean;
  /** The sidebar has the keyboard, and letters act without the prefix. */
  inSidebar: boolean;
  /** Where the mouse has left the sidebar, which holds for as long as that focus does. */
  sidebarScroll?: { top: number; focus: string | null };
  /** The last session that the user went to because it was waiting, as it was then. */
  reachedByWaiting: SessionInfo | null;
  /** The terminal's window has the focus, as far as it has said. */
  isInFront: boolean;
  notify?: SettingsFile['notify'];
  prefixKeys: string[];
  keymap: Keymap;
  afterPrefix: boolean;
  /** We ask the terminal for the mouse. */
  mouse: boolean;
  /** By session id. */
  overlays: Record<string, PaneOverlay>;
  /** The page or the dialog that is open. */
  dialog: Modal | null;
  /** It lies over any dialog, so that nothing can take its place while a passphrase is typed. */
  passphrase: Modal | null;
  /** The new-session form, from its first key until it is sent or given up. */
  draft: NewSessionForm | null;
  /** All that the queued task which last had the focus is to run. */
  taskDetails?: { id: string; details: QueuedDetails };
  message: string | null;
  /** The merge queue's current or last run. */
  queue: QueueState | null;
  /** The inbox is open, or comes back when what was opened from it closes. */
  isInInbox: boolean;
  /** What happened while the user was away, until they have read it. */
  missed: { since: number; happenings: Happening[] } | null;
}

/** The part that the user's settings decide. */
export type UiSettings = Pick<UiState, 'prefixKeys' | 'keymap' | 'mouse' | 'notify'>;

export function blankState(size: Size, uiSettings: UiSettings): UiState {
  return {
    project: { root: '', name: '', branch: null, hasGit: true },
    sessions: [],
    pending: [],
    size,
    ...fromSaved({}),
    inSidebar: false,
    ...uiSettings,
    filter: EMPTY_FIELD,
    isFiltering: false,
    afterPrefix: false,
    overlays: {},
    dialog: null,
    passphrase: null,
    draft: null,
    message: null,
    isInFront: true,
    reachedByWaiting: null,
    marked: [],
    queue: null,
    isInInbox: false,
    missed: null,
  };
}

export function modalOnTop({ passphrase, dialog }: UiState): Modal | null {
  return passphrase ?? dialog;
}

export function sessionWith({ sessions }: UiState, id: string | null | undefined): SessionInfo | undefined {
  return sessions.find((session) => session.id === id);
}

export function focusedSession(state: UiState): SessionInfo | undefined {
  return sessionWith(state, state.focus);
}

/** The UI was started in no repository, so it has no project of its own. */
export function isOutside({ project }: Overview): boolean {
  return project.name === '';
}

/** The root of the project that keys act in when they name no session. Undefined is the UI's own. */
export function currentProject(state: UiState): string | undefined {
  return focusedSession(state)?.project ?? (isOutside(state) ? state.projects?.[0]?.root : undefined);
}

/** Those that wait for the user, the longest first, but for the one that has the focus. */
export function waitingOthers({ sessions, focus }: UiState): SessionInfo[] {
  const waiting = sessions.filter(({ id, waitingSince }) => waitingSince && id !== focus);
  return sortBy(waiting, [({ waitingSince }) => Date.parse(waitingSince ?? '')]);
}

export function interruptedSessions({ sessions }: UiState): SessionInfo[] {
  return sessions.filter(({ interrupted, offline }) => interrupted && !offline);
}

/** The queued tasks that a reboot has left waiting for the user's word. */
export function pausedTasks({ sessions }: UiState): SessionInfo[] {
  return sessions.filter(({ queued, offline }) => queued?.isPaused && !offline);
}

/** Each project's tasks come after the sessions of all its machines. */
function withBacklogsLast(sessions: SessionInfo[]): SessionInfo[] {
  if (!sessions.some(({ queued }) => queued)) return sessions;
  const projects = Object.values(groupBy(sessions, ({ project = '' }) => project));
  return projects.flatMap((own) => sortBy(own, [({ queued }) => (queued ? 1 : 0)]));
}

/** The task that takes the place of the focused one, so that a user who drops several stays in the backlog. */
function nextInBacklog(state: UiState, exists: (id: string) => boolean): string | undefined {
  const gone = focusedSession(state);
  if (!gone?.queued) return undefined;
  const tasks = state.sessions.filter(({ queued, project }) => queued && project === gone.project);
  const at = tasks.indexOf(gone);
  return [...tasks.slice(at), ...tasks.slice(0, at).reverse()].map(({ id }) => id).find(exists);
}

/** When the focused session goes, focus passes to the one that it was beside, or that takes its place. */
export function withOverview(state: UiState, overview: Overview): Partial<UiState> {
  const { project, pending, adoptable, hosts, projects } = overview;
  const sessions = withBacklogsLast(overview.sessions);
  const exists = (session?: string | null): boolean => sessions.some(({ id }) => id === session);
  const changes = {
    project,
    sessions,
    pending,
    adoptable,
    hosts,
    projects,
    numbers: withNumbers(state.numbers, overview),
    overlays: pickBy(state.overlays, (_, id) => exists(id)) as UiState['overlays'],
    marked: state.marked.filter(exists),
  };
  if (exists(state.focus)) return changes;
  const nextTask = nextInBacklog(state, exists);
  if (nextTask) return { ...changes, focus: nextTask };
  const firstIn = (root?: string): string | undefined => sessions.find((each) => each.project === root)?.id;
  const anywhere = state.showsAll || isOutside(overview) ? sessions[0]?.id : undefined;
  const nearest = firstIn(focusedSession(state)?.project) ?? firstIn() ?? anywhere ?? null;
  const tiles = tileOrder({ ...state, sessions, focus: nearest });
  const owner = tileOf(state, state.focus);
  if (exists(owner)) return { ...changes, focus: owner, zoomed: false };
  const place = Math.max(0, tileOrder(state).indexOf(owner));
  return { ...changes, focus: tiles[place] ?? tiles.at(-1) ?? nearest, zoomed: false };
}

/** A sidebar that goes gives up the keyboard, and a filter that could no longer be seen. */
export const SIDEBAR_GONE: Partial<UiState> = { inSidebar: false, isFiltering: false, filter: EMPTY_FIELD };

export function withSize(size: Size): Partial<UiState> {
  return hasRoomForSidebar(size) ? { size } : { size, ...SIDEBAR_GONE };
}
