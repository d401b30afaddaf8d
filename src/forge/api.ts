import { errnoOf, unlessFailing } from '../base/errors.ts';
import { nonEmptyLines, printable } from '../base/text.ts';
import type { RunResult } from '../os/run.ts';
import { loggedOut, notFound, offline, RateLimited, refused, toolMissing } from './errors.ts';
import { runTool, type Tool, type ToolOptions } from './tools.ts';

export interface Answer {
  status: number;
  headers: Headers;
  text: string;
}

export interface RequestOptions {
  /** By default POST with a body, and GET without. */
  method?: string;
  /** Sent as JSON. */
  body?: unknown;
  /** What is asked for, such as "issue 5", in case it does not exist. By default it is the repository. */
  what?: string;
  /** The failing statuses that the caller deals with. */
  accepts?: number[];
  /** The answer may hold escape sequences, which the caller will remove. */
  isLog?: boolean;
}

interface GraphqlAnswer<T> {
  data?: T | null;
  errors?: { type?: string; message: string; path?: unknown[] }[];
}

const ALLOW_ESCAPES = '--allow-escape-sequences';
const MAX_DETAILS = 5;
const MAX_DETAIL_CHARS = 300;
const RATE_LIMIT = /rate limit|abuse detection/i;
const NO_NETWORK = /error connecting|dial (tcp|unix)|timeout|deadline exceeded|connection (reset|refused)|\bEOF\b/i;

/** One repository's forge, as `gh api` or `glab api` reaches it. Every failure becomes one of those in errors.ts. */
export class Api {
  constructor(
    readonly tool: Tool,
    readonly site: URL,
    private readonly options: ToolOptions,
  ) {}

  async request(path: string, options: RequestOptions = {}): Promise<Answer> {
    const { tool, site } = this;
    const { body, method = body ? 'POST' : 'GET', what, accepts = [], isLog } = options;
    const sending = body ? ['--header=Content-Type: application/json', '--input=-'] : [];
    const input = body ? JSON.stringify(body) : undefined;
    const send = (...flags: string[]): Promise<RunResult> =>
      runTool(tool, site, ['api', '--include', `--method=${method}`, ...sending, ...flags, '--', path], {
        ...this.options,
        input,
      });
    let ran = await send();
    // Only the releases of gh that hold such an answer back know this option.
    if (isLog && ran.stderr.includes(ALLOW_ESCAPES)) ran = await send(ALLOW_ESCAPES);
    const answer = ran.code === undefined ? undefined : parseAnswer(ran.stdout);
    if (!answer) throw this.whyUnanswered(ran);
    const { status, headers, text } = answer;
    // gh also fails for an error in a whole GraphQL answer.
    const isCutShort = ran.code !== 0 && status < 300 && parsed(text) === undefined;
    if (isCutShort) throw this.whyUnanswered(ran);
    if (status < 300) return answer;
    if (status === 429 || (status === 403 && RATE_LIMIT.test(text))) throw new RateLimited(site, headers);
    if (accepts.includes(status)) return answer;
    if (status === 401) throw loggedOut(tool, site);
    if (status === 404) throw notFound(tool, site, what);
    throw status >= 500 ? offline(site, [`HTTP ${status}`]) : refused(tool, detailsOf(ran.stderr));
  }

  async json<T>(path: string, options?: RequestOptions): Promise<T> {
    return this.bodyOf(await this.request(path, options));
  }

  /** What does not exist, or may not be read, is null in the result. */
  async graphql<T>(query: string, variables: object = {}): Promise<T> {
    const answer = await this.request('graphql', { body: { query, variables } });
    const { data, errors = [] } = this.bodyOf<GraphqlAnswer<T>>(answer);
    if (errors.some(({ type }) => type?.startsWith('RATE_LIMIT'))) throw new RateLimited(this.site, answer.headers);
    const faults = errors.filter(
      ({ type, path = [] }) => type !== 'NOT_FOUND' && (type !== 'FORBIDDEN' || path.length < 3),
    );
    if (data && faults.length === 0) return data;
    throw refused(this.tool, detailsOf(errors.map(({ message }) => message).join('\n')));
  }

  private bodyOf<T>({ text }: Answer): T {
    const body = parsed(text);
    // A hotel's or a proxy's own page.
    if (body === undefined) throw offline(this.site, ['Its answer was not JSON.']);
    return body as T;
  }

  private whyUnanswered({ code, failure, stderr: printed }: RunResult): unknown {
    const { tool, site } = this;
    // glab pads and wraps its message under a heading.
    const stderr = /^\s+ERROR\s(.*)/s.exec(printed)?.[1]?.replace(/\s+/g, ' ') ?? printed;
    if (failure) return errnoOf(failure) === 'ENOENT' ? toolMissing(tool) : failure;
    if (code === undefined || NO_NETWORK.test(stderr)) return offline(site, detailsOf(stderr));
    return /auth login|GH_TOKEN|Unauthenticated|\b401\b/.test(stderr)
      ? loggedOut(tool, site)
      : refused(tool, detailsOf(stderr));
  }
}

function parsed(text: string): unknown {
  return unlessFailing(() => JSON.parse(text));
}

function detailsOf(text: string): string[] {
  return nonEmptyLines(text)
    .slice(0, MAX_DETAILS)
    .map((line) => printable(line.trim().slice(0, MAX_DETAIL_CHARS)));
}

/** `--include` prints the status line and the headers first. */
function parseAnswer(output: string): Answer | undefined {
  const [head, status, lines = ''] = /^HTTP\/\S+ (\d{3}).*\r?\n((?:.+\r?\n)*)\r?\n/.exec(output) ?? [];
  if (!head) return undefined;
  const headers = new Headers();
  for (const [, name = '', value = ''] of lines.matchAll(/^([\w-]+): ([ -~]*)/gm)) headers.append(name, value);
  return { status: Number(status), headers, text: output.slice(head.length) };
}
