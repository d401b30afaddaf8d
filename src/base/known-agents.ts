// The plain facts about each built-in agent, which the guard, setup, the settings and completion all need. How each is
// started is in src/agents.
import { basename } from 'node:path';

export type ToolKind = 'write' | 'patch' | 'shell' | 'read';

interface KnownAgent {
  /** The files that it reads in any folder. */
  instructions?: string[];
  /** What else tells it how to work in a project, which people often keep out of git. From the top of a checkout. */
  files?: string[];
  /** The same for folders that cannot be links, so that only their entries are. */
  realFolders?: string[];
  /** Each worktree has one of its own, since it carries the guard. */
  hooksFile?: string;
  /** Names the folder that holds its login. */
  homeVariable?: string;
  /** The tools that the guard looks at. It lets any other pass, so a hook need not call it for those. */
  tools?: Record<string, ToolKind>;
}

/** Each is named for its program, in the order in which the default agent is looked for. */
export const KNOWN_AGENTS = {
  claude: {
    instructions: ['CLAUDE.md', 'CLAUDE.local.md'],
    files: ['.mcp.json', '.claude'],
    homeVariable: 'CLAUDE_CONFIG_DIR',
    tools: {
      Write: 'write',
      Edit: 'write',
      MultiEdit: 'write',
      NotebookEdit: 'write',
      Bash: 'shell',
      Read: 'read',
      Grep: 'read',
    },
  },
  codex: {
    instructions: ['AGENTS.md', 'AGENTS.override.md'],
    // Its sandbox mounts over them.
    realFolders: ['.codex', '.agents'],
    homeVariable: 'CODEX_HOME',
    tools: { apply_patch: 'patch', Bash: 'shell' },
  },
  gemini: {
    instructions: ['GEMINI.md'],
    files: ['.geminiignore'],
    realFolders: ['.gemini'],
    hooksFile: '.gemini/settings.json',
    homeVariable: 'GEMINI_CLI_HOME',
    tools: {
      write_file: 'write',
      replace: 'write',
      run_shell_command: 'shell',
      read_file: 'read',
      read_many_files: 'read',
      grep_search: 'read',
      search_file_content: 'read',
    },
  },
  opencode: { files: ['.opencode', 'opencode.json', 'opencode.jsonc'] },
  copilot: {
    instructions: ['copilot-instructions.md'],
    files: ['copilot', 'hooks', 'agents', 'skills', 'extensions', 'mcp.json', 'lsp.json'].map(
      (name) => `.github/${name}`,
    ),
    homeVariable: 'COPILOT_HOME',
    // By the names that its hooks use.
    tools: { Write: 'write', Edit: 'write', Bash: 'shell', Read: 'read', Grep: 'read' },
  },
  aider: { files: ['.aider.conf.yml', '.aiderignore'] },
} satisfies Record<string, KnownAgent>;

export type AgentName = keyof typeof KNOWN_AGENTS;
export const AGENT_NAMES = Object.keys(KNOWN_AGENTS) as AgentName[];

const ALL: KnownAgent[] = Object.values(KNOWN_AGENTS);
const INSTRUCTIONS = ALL.flatMap(({ instructions = [] }) => instructions);

export const AGENT_FILES = [
  ...INSTRUCTIONS,
  ...ALL.flatMap(({ realFolders = [], files = [] }) => [...realFolders, ...files]),
];
export const REAL_FOLDERS = ALL.flatMap(({ realFolders = [] }) => realFolders);
export const HOME_VARIABLES = ALL.flatMap(({ homeVariable = [] }) => homeVariable);
export const TOOL_KINDS = new Map(ALL.flatMap(({ tools = {} }) => Object.entries(tools)));

/** The tools by which agents ask the user, and whether the agent then waits for the answer. */
export const QUESTION_TOOLS: Record<string, { blocks: boolean }> = {
  AskUserQuestion: { blocks: true },
  request_user_input: { blocks: true },
  request_user_input_async: { blocks: false },
  ask_user: { blocks: true },
};

export function isInstructions(path: string): boolean {
  return INSTRUCTIONS.includes(basename(path));
}

/** Whether a path in a checkout is one that worktrees share with the main checkout on purpose. */
export function isAgentFile(path: string): boolean {
  if (ALL.some(({ hooksFile }) => path === hooksFile)) return false;
  return isInstructions(path) || AGENT_FILES.some((file) => `${path}/`.startsWith(`${file}/`));
}

const SHELLS = /^(a|ba|da|k|mk|z|c|tc|fi)?sh$|^(nu|pwsh|xonsh|elvish)$/;

/** Such a program would run a prompt as commands. */
export function isShellProgram(name: string): boolean {
  return SHELLS.test(name);
}
