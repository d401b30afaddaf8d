// Which refs of a remote a push would write. The rules are those of git-push(1), under "<refspec>" and push.default.

import { Options } from '../options.ts';
import { type Arg, known } from '../state.ts';
import type { Created, GitCall } from './call.ts';
import { EVERY_BRANCH, fullName } from './refs.ts';

const VALUED = '--repo --receive-pack --exec -o --push-option --recurse-submodules -P --prefix';

export interface Push {
  /** A name, a path or a URL. */
  remote: Arg;
  /** In full. One may hold a `*`. */
  refs: Arg[];
}

class Destinations {
  readonly remote: Arg;
  private readonly branch: Arg;

  constructor(
    private readonly call: GitCall,
    private readonly options: Options,
    private readonly created: Created,
  ) {
    const { config, ask } = call;
    this.branch = created.worktrees.get(call.checkouts[0] ?? '') ?? (ask('branch', '--show-current') || undefined);
    const keys = [`branch.${this.branch}.pushremote`, 'remote.pushdefault', `branch.${this.branch}.remote`];
    const usual = known([options.value('--repo'), ...keys.map((key) => config.value(key))]);
    [this.remote] = [...options.operands, ...usual, 'origin'];
  }

  all(): Arg[] {
    const { options, call } = this;
    if (options.has('--all --branches --mirror --prune') || call.config.isOn(`remote.${this.remote}.mirror`)) {
      return [EVERY_BRANCH];
    }
    const refspecs = options.operands.slice(1);
    if (refspecs.length === 0) return options.has('--tags') ? [] : this.byDefault();
    // "tag NAME" is two words.
    const named = refspecs.filter((each, at) => each !== 'tag' && refspecs[at - 1] !== 'tag');
    return named.filter((each) => !each?.startsWith('^')).map((each) => each && this.of(this.completed(each)));
  }

  private byDefault(): Arg[] {
    const { config, subcommand } = this.call;
    const configured = config.values(`remote.${this.remote}.push`);
    if (configured.length > 0) return configured.map((refspec) => this.of(refspec));
    if (subcommand !== 'push' || config.value('push.default') === 'matching') return [EVERY_BRANCH];
    return this.branch ? [this.of(this.completed(this.branch))] : [];
  }

  /** The settings can send a branch that is given alone to another name. */
  private completed(refspec: string): string {
    const { config } = this.call;
    if (refspec.includes(':') || this.options.has('-d --delete')) return refspec;
    const source = fullName(refspec.replace(/^\+/, '')) ?? '';
    for (const rule of config.values(`remote.${this.remote}.push`)) {
      const [from = '', to] = rule.replace(/^\+/, '').split(':');
      const [start = '', end] = (fullName(from) ?? '').split('*');
      const fits = end === undefined ? source === start : source.startsWith(start) && source.endsWith(end);
      if (to && fits)
        return `:${to.replace('*', () => source.slice(start.length, source.length - (end?.length ?? 0)))}`;
    }
    const upstream = config.value(`branch.${source.replace('refs/heads/', '')}.merge`);
    return upstream && /^(upstream|tracking)$/.test(config.value('push.default') ?? '') ? `:${upstream}` : refspec;
  }

  private of(refspec: string): Arg {
    const text = refspec.replace(/^\+/, '');
    if (text === 'HEAD' || text === '@') return fullName(this.branch);
    const name = text.slice(text.lastIndexOf(':') + 1);
    if (name === '') return EVERY_BRANCH;
    const tag = `refs/tags/${name}`;
    const isTag =
      name === text && (this.created.refs.has(tag) || this.call.ask('rev-parse', '--verify', '--quiet', tag));
    return isTag ? tag : fullName(name);
  }
}

export function pushOf(call: GitCall, created: Created): Push | undefined {
  const { subcommand = '', args } = call;
  const options = new Options(args, { valued: VALUED });
  if (options.has('-n --dry-run')) return undefined;
  if (subcommand === 'subtree' && options.operands[0] === 'push') {
    const [, remote, refspec] = options.operands;
    return { remote, refs: [fullName(refspec?.split(':').at(-1))] };
  }
  if (!/^(push|send-pack|http-push)$/.test(subcommand)) return undefined;
  const destinations = new Destinations(call, options, created);
  // An empty lease makes git refuse unless the branch is new. Any force overrides a lease.
  const isForced = args.some((arg) => arg === '--force' || arg?.startsWith('+')) || options.has('-f');
  const leases = isForced ? [] : known(options.values('--force-with-lease')).filter((lease) => lease.endsWith(':'));
  const mustBeNew = leases.map((lease) => fullName(lease.slice(0, -1)));
  return { remote: destinations.remote, refs: destinations.all().filter((ref) => !mustBeNew.includes(ref)) };
}
