import { expect, test } from 'vitest';
import { claude } from '../../src/agents/known/claude/profile.ts';
import { codex } from '../../src/agents/known/codex/profile.ts';
import { copilot } from '../../src/agents/known/copilot/profile.ts';
import { gemini } from '../../src/agents/known/gemini/profile.ts';
import { opencode } from '../../src/agents/known/opencode/profile.ts';

const RULE = '─'.repeat(48);

test.for([
  ['claude', claude, `${RULE}\n! ls\n${RULE}\n  ! for shell mode`, `! ls\n  ⎿  app.txt\n\n${RULE}\n❯\n${RULE}`],
  ['codex', codex, '! ls\n  default · /shop\n     Shell mode · f2 to view\n', '! ls\n\n›\n  ? for shortcuts\n'],
  ['gemini', gemini, '  shell mode enabled (esc to disable)\n▄▄▄\n ! ls\n▀▀▀', ' ! ls\n▄▄▄\n > Type\n▀▀▀'],
  ['copilot', copilot, `${RULE}\n! ls\n${RULE}\n Shell · Manual`, `! ls\n${RULE}\n❯\n${RULE}\n Plan · Manual`],
  ['opencode', opencode, '  ┃  ls\n  ┃\n  ┃  Shell\n  ╹▀▀▀', '  ┃  Shell\n  ┃\n  ┃  Build\n  ╹▀▀▀'],
] as const)("%s's shell mode is told from a command that it has run", ([, { shellMode }, inIt, outOfIt]) => {
  expect(inIt).toMatch(shellMode);
  expect(outOfIt).not.toMatch(shellMode);
});
