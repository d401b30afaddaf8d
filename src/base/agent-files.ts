import { basename } from 'node:path';

/** Agents read these in any folder. */
const INSTRUCTIONS = ['CLAUDE.md', 'CLAUDE.local.md', 'AGENTS.md', 'AGENTS.override.md', 'GEMINI.md'];

/** What tells an agent how to work in a project, which people often keep out of git. From the top of a checkout. */
export const AGENT_FILES = [
  ...INSTRUCTIONS,
  '.mcp.json',
  '.claude',
  '.codex',
  '.agents',
  '.gemini',
  '.geminiignore',
  '.opencode',
  'opencode.json',
  'opencode.jsonc',
  '.aider.conf.yml',
  '.aiderignore',
];

/** Each worktree has one of its own, since it carries the guard. */
export const GEMINI_SETTINGS = '.gemini/settings.json';

export function isInstructions(path: string): boolean {
  return INSTRUCTIONS.includes(basename(path));
}

/** Whether a path in a checkout is one that worktrees share with the main checkout on purpose. */
export function isAgentFile(path: string): boolean {
  return path !== GEMINI_SETTINGS && (isInstructions(path) || AGENT_FILES.includes(path.split('/')[0] ?? ''));
}
