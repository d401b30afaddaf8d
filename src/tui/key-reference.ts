import { type ActionName, DEFAULT_KEYS } from '../config/keys.ts';
import { ACTION_GROUPS } from './app/actions/table.ts';
import { COPY_KEYS } from './copy/keys.ts';
import { CONFIRM_KEYS } from './dialogs/confirm.tsx';
import { FORM_KEYS } from './dialogs/new-session/form.ts';
import { PICKER_KEYS } from './dialogs/picker.tsx';
import { CHECK_KEYS } from './pages/check/page.tsx';
import { CONFLICTS_KEYS } from './pages/conflicts.tsx';
import { INBOX_KEYS } from './pages/inbox/keys.ts';
import { QUEUE_KEYS } from './pages/queue.tsx';
import { RACE_KEYS } from './pages/race.tsx';
import { REVIEW_KEYS } from './pages/review/keys.ts';
import { TIMELINE_KEYS } from './pages/timeline/page.tsx';
import { EDITOR_KEYS } from './widgets/editor/field.ts';
import { type Key, type KeyTable, PAGE_KEYS } from './widgets/keys.tsx';

interface KeySection {
  id: string;
  title: string;
  /** `action` is the name in the `keys` setting, for a key that follows the prefix. */
  rows: (Pick<Key, 'keys' | 'back' | 'description'> & { action?: string })[];
}

function section(id: string, title: string, table: KeyTable): KeySection {
  return { id, title, rows: Object.values(table).map(({ keys, back, description }) => ({ keys, back, description })) };
}

/** Every key of the UI, as plain data for the manual. */
export const KEY_REFERENCE: KeySection[] = [
  ...Object.entries(ACTION_GROUPS).map(([title, actions]) => ({
    id: title.toLowerCase().replaceAll(' ', '-'),
    title,
    rows: Object.entries(actions).map(([action, { description }]) => ({
      keys: DEFAULT_KEYS[action as ActionName],
      description,
      action,
    })),
  })),
  section('pages', 'Every page', PAGE_KEYS),
  section('inbox', 'Inbox', INBOX_KEYS),
  section('review', 'Review', REVIEW_KEYS),
  section('timeline', 'Timeline', TIMELINE_KEYS),
  section('conflicts', 'Conflicts', CONFLICTS_KEYS),
  section('check', 'Check', CHECK_KEYS),
  section('queue', 'Merge queue', QUEUE_KEYS),
  section('race', 'Race', RACE_KEYS),
  section('confirm', 'Questions', CONFIRM_KEYS),
  section('list', 'Lists', PICKER_KEYS),
  section('new-session', 'New session', FORM_KEYS),
  section('editor', 'Text fields', EDITOR_KEYS),
  {
    id: 'copy',
    title: 'Copy mode',
    rows: COPY_KEYS.map(({ commands, description }) => ({
      keys: Object.keys(commands).map((name) => (name === ' ' ? 'Space' : name)),
      description,
    })),
  },
];
