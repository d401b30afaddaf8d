import { existsSync, mkdirSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { SessionState } from '../../../src/protocol/sessions.ts';
import { eventually } from '../../support/eventually.ts';
import { CHECKOUT, type Sandbox } from '../../support/sandbox.ts';
import { test as base } from '../../support/scenario.ts';
import { Model } from './model.ts';

const PROGRAMS = join(CHECKOUT, 'test/agents/programs/node_modules');
/** .ci/run puts one here where it can. Gemini starts in far less time on a Node that keeps what it has compiled. */
const NEWER_NODE = join(PROGRAMS, '.newer-node/bin/node');
const KEY = 'made-up-key-for-a-scripted-model';

interface Options {
  /** The user has not yet said that they trust the repository. */
  untrusted?: boolean;
  /** Gemini runs as a child of its own launcher, as it does for users. That loads it twice, so few tests ask for it. */
  relaunched?: boolean;
  /** Claude Code runs every command in its sandbox, and asks about none. Codex's is on unless its arguments say otherwise. */
  sandboxed?: boolean;
  /** More for the agent's own settings: JSON, or for Codex TOML. */
  config?: object | string;
}

const CLAUDE_SANDBOX = {
  sandbox: { enabled: true, failIfUnavailable: true, allowUnsandboxedCommands: false },
  permissions: { allow: ['Bash'] },
};

interface RealAgent {
  program: string;
  /** Arguments with which it asks before a tool, and with which it never does. */
  asking: string[];
  automatic: string[];
  configure(box: Sandbox, url: string, options: Options): void;
}

export const AGENTS: Record<string, RealAgent> = {
  claude: {
    // With install scripts off, the package's own command is only a placeholder.
    program: `@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`,
    asking: ['--permission-mode', 'manual'],
    automatic: ['--dangerously-skip-permissions'],
    configure(box, url, { untrusted, sandboxed, config }) {
      if (sandboxed) for (const program of ['bwrap', 'socat']) box.allow(program);
      const quiet = { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1', DISABLE_TELEMETRY: '1', DISABLE_AUTOUPDATER: '1' };
      Object.assign(box.env, { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY, ...quiet });
      const answers = {
        hasCompletedOnboarding: true,
        customApiKeyResponses: { approved: [KEY.slice(-20)], rejected: [] },
        projects: { [box.repo]: { hasTrustDialogAccepted: !untrusted } },
      };
      box.write(join(box.home, '.claude.json'), JSON.stringify(answers));
      box.write(
        join(box.home, '.claude/settings.json'),
        JSON.stringify({
          skipDangerousModePermissionPrompt: true,
          ...(sandboxed && CLAUDE_SANDBOX),
          ...(config as object),
        }),
      );
    },
  },
  codex: {
    program: '.bin/codex',
    asking: [],
    automatic: ['--dangerously-bypass-approvals-and-sandbox'],
    configure(box, url, { untrusted, config = '' }) {
      box.env.SCRIPTED_KEY = KEY;
      const lines = [
        'model_provider = "scripted"\ncheck_for_update_on_startup = false',
        // The repository lies under /tmp, which its sandbox would otherwise leave open.
        'sandbox_workspace_write.exclude_slash_tmp = true',
        config,
        '[analytics]\nenabled = false',
        `[model_providers.scripted]\nname = "scripted"\nbase_url = "${url}/v1"\nenv_key = "SCRIPTED_KEY"\nwire_api = "responses"`,
        untrusted ? '' : `[projects.${JSON.stringify(box.repo)}]\ntrust_level = "trusted"`,
      ];
      box.write(join(box.home, '.codex/config.toml'), `${lines.join('\n')}\n`);
    },
  },
  gemini: {
    program: '.bin/gemini',
    asking: ['--model=gemini-2.5-pro'],
    automatic: ['--model=gemini-2.5-pro', '--yolo'],
    configure(box, url, { untrusted, relaunched, config }) {
      Object.assign(box.env, { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY });
      if (!relaunched) box.env.GEMINI_CLI_NO_RELAUNCH = 'true';
      const settings = {
        security: { auth: { selectedType: 'gemini-api-key' } },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        ...(config as object),
      };
      box.write(join(box.home, '.gemini/settings.json'), JSON.stringify(settings));
      box.write(
        join(box.home, '.gemini/trustedFolders.json'),
        JSON.stringify(untrusted ? {} : { [box.repo]: 'TRUST_FOLDER' }),
      );
    },
  },
  opencode: {
    program: `@opencode/cli-${process.platform}-${process.arch}/bin/opencode`,
    asking: [],
    automatic: ['--auto'],
    configure(box, url, { config }) {
      Object.assign(box.env, {
        ANTHROPIC_API_KEY: KEY,
        OPENCODE_DISABLE_MODELS_FETCH: '1',
        OPENCODE_DISABLE_AUTOUPDATE: '1',
      });
      const settings = {
        model: 'anthropic/claude-sonnet-4-5',
        providers: { anthropic: { settings: { baseURL: `${url}/v1` } } },
        // By itself it asks about neither.
        permissions: ['shell', 'edit'].map((action) => ({ action, resource: '*', effect: 'ask' })),
        ...(config as object),
      };
      box.write(join(box.home, '.config/opencode/opencode.json'), JSON.stringify(settings));
    },
  },
  copilot: {
    program: '.bin/copilot',
    asking: [],
    automatic: ['--yolo'],
    configure(box, url, { untrusted, config }) {
      Object.assign(box.env, {
        COPILOT_OFFLINE: 'true',
        COPILOT_PROVIDER_TYPE: 'anthropic',
        COPILOT_PROVIDER_BASE_URL: url,
        COPILOT_PROVIDER_API_KEY: KEY,
        COPILOT_MODEL: 'claude-sonnet-4.6',
        // It unpacks 235 MB of itself, which all tests share.
        COPILOT_PKG_CACHE_HOME: join(PROGRAMS, '.copilot-unpacked'),
      });
      box.write(join(box.home, '.copilot/settings.json'), JSON.stringify({ ...(config as object) }));
      box.write(
        join(box.home, '.copilot/config.json'),
        JSON.stringify({ trustedFolders: untrusted ? [] : [box.repo] }),
      );
    },
  },
};

/** For a claim that does not apply to these. */
export function allBut(...agents: string[]): string[] {
  return Object.keys(AGENTS).filter((agent) => !agents.includes(agent));
}

function putOnPath(box: Sandbox, agent: string): void {
  const program = join(PROGRAMS, AGENTS[agent].program);
  if (agent === 'gemini' && existsSync(NEWER_NODE)) {
    Object.assign(box.env, { NEWER_NODE, GEMINI_SCRIPT: program, NODE_COMPILE_CACHE: join(PROGRAMS, '.compiled') });
    box.script(agent, 'exec "$NEWER_NODE" "$GEMINI_SCRIPT" "$@"');
  } else box.allow(agent, program);
}

interface Fixtures {
  model: Model;
  /** Makes a real agent the sandbox's only one, talking to the scripted model. */
  install(agent: string, args: string[], options?: Options): void;
}

export const test = base.extend<Fixtures>({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern
  model: async ({}, use) => {
    const model = new Model();
    await use(model);
    model.stop();
  },
  install: async ({ box, model }, use) => {
    expect(
      Object.keys(networkInterfaces()),
      'Run these with "npm run test:agents", which cuts off the network',
    ).toEqual(['lo']);
    const url = await model.start();
    for (const program of ['bash', 'touch', 'tail', 'cp', 'mv', 'chmod', 'pwd', 'true']) box.allow(program);
    // Codex refuses a home under the temporary folder.
    Object.assign(box.env, { SHELL: join(box.bin, 'bash'), TMPDIR: join(box.folder, 'tmp') });
    mkdirSync(box.env.TMPDIR);
    await use((agent, args, options = {}) => {
      putOnPath(box, agent);
      AGENTS[agent].configure(box, url, options);
      box.settings({ agent, agents: { [agent]: { args } } });
    });
  },
});

/** Waits for a state, and if that fails, shows the pane. */
export async function reaches(box: Sandbox, name: string, state: SessionState) {
  await box.until(state, name).catch(async ({ message }) => {
    throw new Error(`${message}\nIt is ${(await box.session(name))?.state}:\n${await box.pane(name)}`);
  });
}

export function shows(box: Sandbox, name: string, text: string | RegExp) {
  return eventually(async () => expect(await box.pane(name)).toMatch(text));
}

/** Ends a turn as its user would. */
export async function interrupt(box: Sandbox, name: string, agent: string) {
  const press = (keys: string) => box.run('send', name, '--no-enter', keys);
  // Copilot CLI wants its second Esc sooner than another command could bring it.
  await press(agent === 'copilot' ? '\x1b[27u\x1b[27u' : '\x1b');
  if (agent !== 'opencode') return;
  await shows(box, name, 'esc again');
  await press('\x1b');
}
