import { realpath } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { isWithin } from '../../base/files.ts';
import { homeOf } from '../../base/user-folders.ts';
import type { AgentPlace, Conversation, LaunchContext } from '../profile.ts';
import { readJsonc } from '../settings.ts';
import { transcriptsSince } from '../transcripts.ts';

function homeFile({ env }: AgentPlace, ...parts: string[]): string {
  return join(env.GEMINI_CLI_HOME || homeOf(env), '.gemini', ...parts);
}

const SYSTEM = process.platform === 'darwin' ? '/Library/Application Support/GeminiCli' : '/etc/gemini-cli';

/** The part of Gemini CLI's settings that bears on a launch. */
interface GeminiSettings {
  security?: { folderTrust?: { enabled?: boolean } };
  general?: { defaultApprovalMode?: string };
  hooksConfig?: { enabled?: boolean };
}

/** Each source of settings, the one that counts most first. */
export async function settingsLayers(place: AgentPlace): Promise<GeminiSettings[]> {
  const { env, cwd } = place;
  const files = [
    env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || join(SYSTEM, 'settings.json'),
    join(cwd, '.gemini/settings.json'),
    homeFile(place, 'settings.json'),
    env.GEMINI_CLI_SYSTEM_DEFAULTS_PATH || join(SYSTEM, 'system-defaults.json'),
  ];
  return (await Promise.all(files.map(readJsonc<GeminiSettings>))).filter((layer) => !!layer);
}

interface TrustRule {
  folder: string;
  isTrusted: boolean;
}

/** The user's answers, in the order in which it weighs them: the longest path first. */
async function trustRules(place: AgentPlace): Promise<TrustRule[]> {
  const file = place.env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || homeFile(place, 'trustedFolders.json');
  const answers = Object.entries((await readJsonc<object>(file)) ?? {});
  answers.sort(([one], [other]) => other.length - one.length);
  return Promise.all(
    answers.map(async ([path, answer]) => {
      const folder = answer === 'TRUST_PARENT' ? dirname(path) : path;
      return { folder: await realpath(folder).catch(() => folder), isTrusted: answer !== 'DO_NOT_TRUST' };
    }),
  );
}

export interface Trust {
  /** With `asks`, it has been set up, and will ask about this folder. */
  state: 'trusted' | 'distrusted' | 'asks' | 'unknown';
  /** It comes from the main checkout, so Gemini CLI has to be told. */
  isCarriedOver?: boolean;
}

/** Its trust goes by path. A worktree outside the main checkout gets the answer that one inside would. */
export async function trustIn(context: LaunchContext): Promise<Trust> {
  const { env, cwd, isolation } = context;
  if (env.GEMINI_RESTRICTED_MODE === 'true' || env.GEMINI_CLI_TRUST_WORKSPACE === 'false')
    return { state: 'distrusted' };
  const settings = await readJsonc<GeminiSettings>(homeFile(context, 'settings.json'));
  if (settings?.security?.folderTrust?.enabled === false || env.GEMINI_CLI_TRUST_WORKSPACE === 'true')
    return { state: 'trusted' };
  const rules = await trustRules(context);
  const ruleFor = (path: string): TrustRule | undefined => rules.find(({ folder }) => isWithin(path, folder));
  const own = ruleFor(cwd);
  // An answer that was given for the worktrees, and not for a folder above both, stands.
  const inherits = isolation && (!own || isWithin(isolation.mainCheckout, own.folder));
  const rule = (inherits && ruleFor(join(isolation.mainCheckout, relative(isolation.worktree, cwd)))) || own;
  if (!rule) return { state: settings ? 'asks' : 'unknown' };
  return { state: rule.isTrusted ? 'trusted' : 'distrusted', isCarriedOver: rule.isTrusted !== own?.isTrusted };
}

/** The conversations held in a folder, the latest first. */
export async function* conversationsIn(since: number, place: AgentPlace): AsyncGenerator<Conversation> {
  const { projects } =
    (await readJsonc<{ projects?: Record<string, unknown> }>(homeFile(place, 'projects.json'))) ?? {};
  const slug = projects?.[place.cwd];
  if (typeof slug !== 'string') return;
  const chats = homeFile(place, 'tmp', slug, 'chats');
  for await (const { transcript, header } of transcriptsSince<{ sessionId: string }>(since, chats, 'session-*.jsonl'))
    if (header.sessionId) yield { id: header.sessionId, transcript };
}
