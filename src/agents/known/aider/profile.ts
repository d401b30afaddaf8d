import { takeOption } from '../../arguments.ts';
import { modelOption } from '../../modes.ts';
import type { Profile } from '../../profile.ts';

export const aider: Profile = {
  // It answers this and then exits. It has no option that starts with a prompt and stays.
  promptArgs: (prompt) => [`--message=${prompt}`],
  headlessArgs: (prompt) => [`--message=${prompt}`],
  withModel: modelOption('--model'),
  planning: {
    withArgs: (args) => [
      '--chat-mode=ask',
      ...takeOption(args, '--chat-mode', '--edit-format').rest.filter((arg) => arg !== '--architect'),
    ],
  },
  prepare: ({ args, isolation, beginning }) => ({
    args: [
      ...(beginning.kind === 'resume' ? ['--restore-chat-history'] : []),
      ...(isolation ? [`--read=${isolation.file}`] : []),
      ...args,
    ],
    takesId: true,
  }),
  // Its history is a file in the worktree.
  find: async (id, { cwd }) => ({ id, transcript: `${cwd}/.aider.chat.history.md` }),
  rules: [{ state: 'needs-input', screen: '\\(Y\\)es/\\(N\\)o.*\\]:(?![\\s\\S])' }],
  isUntested: true,
};
