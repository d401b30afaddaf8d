import { NO } from '../../../protocol/methods/inbox.ts';
import type { KeyTable } from '../../widgets/keys.tsx';

export const INBOX_KEYS = {
  choose: { keys: [...'123456789'], description: 'pick the choice with that number', hint: 'choose', label: '1-9' },
  agree: { keys: ['y'], description: 'say yes, where Yes and No are the only choices' },
  refuse: { keys: [NO], description: 'refuse the permission' },
  reply: { keys: ['r', 'i'], description: 'type a reply; to a request for permission, that means no', hint: 'reply' },
  goTo: { keys: ['Enter'], description: 'go to its pane', hint: 'pane' },
  review: { keys: ['v'], description: 'review its changes, then come back', hint: 'review' },
  merge: { keys: ['m'], description: 'merge it, then come back', hint: 'merge' },
  dismiss: { keys: ['d'], description: 'dismiss it, unless its program is waiting for the answer', hint: 'dismiss' },
  nextThread: { keys: ['>'], back: ['<'], description: 'the next review thread, the one before', hint: 'thread' },
  chooseThread: { keys: ['*'], description: 'leave this thread out, or choose it again', hint: 'choose' },
  chooseAll: { keys: ['#'], description: 'leave all threads out, or choose them all' },
  browse: { keys: ['o'], description: 'show its pull request in your browser', hint: 'browser' },
  next: { keys: ['Tab'], back: ['Shift+Tab'], description: 'the next item, the one before' },
} satisfies KeyTable;
