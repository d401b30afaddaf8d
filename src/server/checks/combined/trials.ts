import type { Git } from '../../../git/git.ts';
import { treeOf } from '../../../git/trees.ts';
import type { Outcome, Verdict } from '../check-runner.ts';

/** Runs the check on a commit. `step` says what for, as in "checking api and login". */
export type Judge = (commit: string, step: string) => Promise<Verdict>;

interface Finding {
  failure?: Outcome;
  hasRepeated?: boolean;
}

/** What one run has learnt of each set of files, so that it asks about none more than it must. */
export class Trials {
  private readonly findings = new Map<string, Finding>();

  constructor(
    private readonly git: Git,
    private readonly judge: Judge,
    private readonly onFlaky: () => void,
  ) {}

  /** Good enough to steer a search, but not to blame anyone. */
  async fails(commit: string, step: string): Promise<boolean> {
    return (await this.findingFor(commit, step)).failure !== undefined;
  }

  /** A failure that has happened twice. Files whose failure does not repeat count as passed from then on. */
  async repeatedFailure(commit: string, step: string): Promise<Outcome | undefined> {
    const finding = await this.findingFor(commit, step);
    if (!finding.failure || finding.hasRepeated) return finding.failure;
    const { failure } = await this.judge(commit, `${step} again`);
    Object.assign(finding, { failure, hasRepeated: true });
    if (!failure) this.onFlaky();
    return failure;
  }

  private async findingFor(commit: string, step: string): Promise<Finding> {
    const tree = await treeOf(this.git, commit);
    const finding = this.findings.get(tree) ?? { failure: (await this.judge(commit, step)).failure };
    this.findings.set(tree, finding);
    return finding;
  }
}
