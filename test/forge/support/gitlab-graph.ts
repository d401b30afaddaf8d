import { readFileSync } from 'node:fs';
import { once, sumBy, uniqBy } from 'es-toolkit';
import {
  buildSchema,
  type FieldNode,
  type GraphQLObjectType,
  getArgumentValues,
  getDirectiveValues,
  getNamedType,
  getOperationAST,
  graphql,
  parse,
  type SelectionSetNode,
  validate,
} from 'graphql';
import {
  isOpen,
  PROJECT,
  type ScriptedCheck,
  type ScriptedComment,
  type ScriptedForge,
  type ScriptedIssue,
  type ScriptedPullRequest,
  type ScriptedThread,
  USER,
} from './scripted-forge.ts';

const schema = once(() => buildSchema(readFileSync(new URL('gitlab.graphql', import.meta.url), 'utf8')));

export const PROJECT_ID = 7;
const MAX_COMPLEXITY = 250;
const MAX_PAGE = 100;
const JOB_STATUSES = { passed: 'SUCCESS', failed: 'FAILED', skipped: 'SKIPPED', pending: 'RUNNING' };
const MERGE_STATUSES = { ready: 'MERGEABLE', blocked: 'CI_MUST_PASS', conflicts: 'CONFLICT' };

const ownFields = new WeakMap<object, object>();

/** Gives a scripted pull request or check fields that only GitLab has. */
export function onGitLab<T extends object>(item: T, fields: object): T {
  ownFields.set(item, fields);
  return item;
}

/** The scripted state as GitLab's objects. A field that is a function takes that field's arguments. */
class Graph {
  constructor(private readonly forge: ScriptedForge) {}

  root() {
    const project = ({ fullPath }) => (fullPath.toLowerCase() === PROJECT ? this.project(PROJECT) : null);
    return { currentUser: { username: USER }, project };
  }

  /** Newest first, as every list of GitLab's is unless it is asked otherwise. */
  private page<T>(
    items: T[],
    nodeOf: (item: T) => object,
    { first = MAX_PAGE, after }: { first?: number; after?: string },
  ) {
    const start = Number(after ?? 0);
    const end = start + Math.min(first, this.forge.pageSize);
    const pageInfo = { hasNextPage: end < items.length, endCursor: `${end}` };
    return { nodes: items.toReversed().slice(start, end).map(nodeOf), pageInfo };
  }

  private project(fullPath: string) {
    const { issues, pullRequests } = this.forge;
    const issue = (each?: ScriptedIssue) => each && this.issue(each, 'issues');
    const mergeRequest = (each?: ScriptedPullRequest) => each && this.mergeRequest(each);
    return {
      id: `gid://gitlab/Project/${PROJECT_ID}`,
      fullPath,
      webUrl: this.forge.siteOf(fullPath).href,
      issue: ({ iid }) => issue(issues.find(({ number }) => `${number}` === iid)),
      issues: ({ state, ...range }) =>
        this.page(
          issues.filter((each) => !state || stateOf(each) === state),
          issue,
          range,
        ),
      mergeRequest: ({ iid }) => mergeRequest(pullRequests.find(({ number }) => `${number}` === iid)),
      mergeRequests: ({ iids, sourceBranches, state, ...range }) => {
        const found = pullRequests
          .filter((each) => iids?.includes(`${each.number}`) ?? true)
          .filter((each) => (sourceBranches?.includes(each.branch) ?? true) && (!state || stateOf(each) === state));
        // A scripted page size is for lists that have no known end.
        return iids ? { nodes: found.slice(0, range.first).map(mergeRequest) } : this.page(found, mergeRequest, range);
      },
    };
  }

  private issue(item: ScriptedIssue | ScriptedPullRequest, kind: string) {
    const { number, title, body, author } = item;
    const webUrl = `${this.forge.siteOf()}/-/${kind}/${number}`;
    return { iid: `${number}`, webUrl, title, description: body || null, author: user(author), state: stateOf(item) };
  }

  private mergeRequest(item: ScriptedPullRequest) {
    const { forge } = this;
    const { from, mergedAs, state } = item;
    const verdicts = uniqBy(
      item.reviews.filter(({ verdict }) => verdict !== 'commented').reverse(),
      (each) => each.author,
    );
    const approvers = verdicts.filter(({ verdict }) => verdict === 'approved');
    const approved = !item.needsReview || approvers.length > 0;
    const status = MERGE_STATUSES[item.mergeable] ?? 'CHECKING';
    const isMergeCommit = () => forge.git(PROJECT, 'log', '-1', '--format=%p', mergedAs).includes(' ');
    const mayPush = forge.writable.has(from) || (item.maintainerCanPush && forge.writable.has(PROJECT));
    return {
      ...this.issue(item, 'merge_requests'),
      title: state === 'draft' ? `Draft: ${item.title}` : item.title,
      draft: state === 'draft',
      targetBranch: item.base,
      sourceBranch: item.branch,
      diffHeadSha: item.commit,
      sourceProject: forge.has(from) ? this.project(from) : null,
      userPermissions: { pushToSourceBranch: forge.has(from) && mayPush },
      detailedMergeStatus: !isOpen(item)
        ? 'NOT_OPEN'
        : state === 'draft'
          ? 'DRAFT_STATUS'
          : approved
            ? status
            : 'NOT_APPROVED',
      conflicts: item.mergeable === 'conflicts',
      mergeCommitSha: () => (mergedAs && isMergeCommit() ? mergedAs : null),
      approved,
      approvedBy: { nodes: approvers.map(({ author }) => user(author)) },
      reviewers: {
        nodes: verdicts.map(({ verdict }) => ({
          mergeRequestInteraction: { reviewState: verdict === 'approved' ? 'APPROVED' : 'REQUESTED_CHANGES' },
        })),
      },
      headPipeline: this.pipeline(item),
      notes: (range) => this.page(this.notes(item), (note) => note, range),
      ...ownFields.get(item),
    };
  }

  /** It runs in the project that holds the branch. */
  private pipeline({ number, from, checks, commit }: ScriptedPullRequest) {
    const job = (check: ScriptedCheck) => ({
      id: `gid://gitlab/${check.log === undefined ? 'GenericCommitStatus' : 'Ci::Build'}/${check.id}`,
      name: check.name,
      status: JOB_STATUSES[check.state],
      allowFailure: false,
      webPath: `/${from}/-/jobs/${check.id}`,
      ...ownFields.get(check),
    });
    const all = checks.filter((each) => each.commit === commit).map(job);
    const latest = all.filter((each) => all.findLast(({ name }) => name === each.name) === each);
    const statuses = latest.filter(({ allowFailure }) => !allowFailure).map(({ status }) => status);
    if (all.length === 0) return null;
    return {
      id: `gid://gitlab/Ci::Pipeline/${number}`,
      status: ['RUNNING', 'FAILED', 'CANCELED', 'MANUAL'].find((each) => statuses.includes(each)) ?? 'SUCCESS',
      path: `/${from}/-/pipelines/${number}`,
      jobs: ({ retried, ...range }) => this.page(retried === false ? latest : all, (each) => each, range),
    };
  }

  /** Among them is always one of GitLab's own. What a reviewer has not submitted is no note yet. */
  private notes(item: ScriptedPullRequest) {
    const note = ({ id, author, body }: ScriptedComment, thread?: ScriptedThread) => ({
      id: `gid://gitlab/${thread ? 'DiffNote' : 'DiscussionNote'}/${id}`,
      url: `${this.forge.siteOf()}/-/merge_requests/${item.number}#note_${id}`,
      body,
      author: user(author),
      system: false,
      resolvable: true,
      resolved: thread?.isResolved ?? false,
      discussion: { id: `gid://gitlab/Discussion/d${thread?.id ?? id}` },
      position: thread && {
        filePath: thread.file,
        [thread.side === 'old' ? 'oldLine' : 'newLine']: thread.line ?? 1,
        diffRefs: { headSha: thread.line === null ? 'an-earlier-commit' : item.commit },
      },
    });
    const isSubmitted = ({ isPending, body }: ScriptedComment) => !isPending && body !== '';
    return [
      { ...note({ id: 1, author: 'colleague', body: 'added 1 commit' }), system: true, resolvable: false },
      ...item.reviews.filter(isSubmitted).map((review) => note(review)),
      ...item.threads.flatMap((thread) => thread.comments.filter(isSubmitted).map((each) => note(each, thread))),
    ];
  }
}

function user(username: string | null) {
  return username && { username };
}

function stateOf(item: { state: string }): string {
  return isOpen(item) ? 'opened' : item.state;
}

/** As GitLab counts it: each item that a list may hold adds 1 % to it, or 5 % if they are asked for by number. */
function complexityOf(
  type: GraphQLObjectType,
  set: SelectionSetNode | undefined,
  variables: Record<string, unknown>,
): number {
  return sumBy((set?.selections ?? []) as FieldNode[], (node) => {
    const field = type.getFields()[node.name.value];
    const marked = (name: string) => getDirectiveValues(schema().getDirective(name), field.astNode);
    const { first = MAX_PAGE, iids } = getArgumentValues(field, node, variables);
    const inner = complexityOf(getNamedType(field.type) as GraphQLObjectType, node.selectionSet, variables);
    const growth = marked('resolver') ? Number(first) * (iids ? 0.05 : 0.01) : 0;
    return Math.floor((Number(marked('cost')?.is ?? 1) + inner) * (1 + growth));
  });
}

export function answerQuery(forge: ScriptedForge, { query: source, variables = {} }): object | Promise<object> {
  const document = parse(source);
  const errors = validate(schema(), document);
  if (errors.length > 0) return { errors };
  const complexity = complexityOf(schema().getQueryType(), getOperationAST(document).selectionSet, variables);
  if (complexity > MAX_COMPLEXITY)
    return { errors: [{ message: `Query has complexity of ${complexity}, which exceeds max complexity of 250` }] };
  return graphql({ schema: schema(), source, variableValues: variables, rootValue: new Graph(forge).root() });
}
