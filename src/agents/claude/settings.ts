import { join, resolve } from 'node:path';
import { parse } from 'jsonc-parser';
import { homeOf } from '../../base/user-folders.ts';
import { takeOption } from '../arguments.ts';
import type { AgentPlace, LaunchContext } from '../profile.ts';
import { readJsonc, valueIn } from '../settings.ts';
import { findFiles } from '../transcripts.ts';

const MANAGED = process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';

/** The part of Claude Code's settings that bears on a launch. */
export interface ClaudeSettings {
  disableAllHooks?: boolean;
  allowManagedHooksOnly?: boolean;
  hooks?: Record<string, unknown>;
  permissions?: { defaultMode?: string; allow?: string[]; ask?: string[]; additionalDirectories?: string[] };
  sandbox?: { enabled?: boolean; autoAllowBashIfSandboxed?: boolean; filesystem?: { denyWrite?: string[] } };
}

export function claudeHome({ env }: AgentPlace): string {
  return env.CLAUDE_CONFIG_DIR || join(homeOf(env), '.claude');
}

const readLayer = readJsonc<ClaudeSettings>;

/** What the user's own `--settings` holds. Undefined if that cannot be read, which is for Claude Code to report. */
export async function givenSettings({ args, cwd }: LaunchContext): Promise<ClaudeSettings | undefined> {
  const { value = '{}' } = takeOption(args, '--settings');
  return value.trimStart().startsWith('{') ? parse(value) : readLayer(resolve(cwd, value));
}

/** Each source of settings, the one that counts most first. */
export async function settingsLayers(context: LaunchContext): Promise<ClaudeSettings[]> {
  const { cwd, isolation } = context;
  const managed = await findFiles(MANAGED, 'managed-settings.d/*.json');
  const layers = await Promise.all([
    ...[...managed.reverse(), join(MANAGED, 'managed-settings.json')].map(readLayer),
    givenSettings(context),
    ...[isolation?.mainCheckout ?? cwd, cwd].map((folder) => readLayer(join(folder, '.claude/settings.local.json'))),
    readLayer(join(cwd, '.claude/settings.json')),
    readLayer(join(claudeHome(context), 'settings.json')),
  ]);
  return layers.filter((layer) => layer !== undefined);
}

export function isSandboxed(layers: ClaudeSettings[]): boolean {
  return valueIn(layers, ({ sandbox }) => sandbox?.enabled) === true;
}
