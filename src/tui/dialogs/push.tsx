import { omit } from 'es-toolkit';
import { type ReactElement, useState } from 'react';
import { nonEmptyLines } from '../../base/text.ts';
import { numberOf } from '../../protocol/describe/pull-requests.ts';
import { describePush } from '../../protocol/describe/results.ts';
import { type PullRequestText, splitText } from '../../protocol/forge.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { PullRequestDraft } from '../../protocol/methods/landing.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import type { Proposal } from '../app/saved-state.ts';
import type { Ui } from '../app/ui.ts';
import { useDialog } from '../widgets/frames.tsx';
import { useLoads } from '../widgets/use-load.ts';
import { Confirm, type Option } from './confirm.tsx';
import { useAgentMessages } from './merge-messages.ts';
import { TextDialog } from './text-dialog.tsx';

type Choices = Record<'pr' | 'draft' | 'commit' | 'withBase', boolean>;

interface PushProps {
  ui: Ui;
  session: SessionInfo;
  chosen: Choices;
  /** From before the text was edited. */
  known?: PullRequestDraft;
}

export function push(ui: Ui, session: SessionInfo): void {
  const kept = ui.state.proposals[session.id];
  // Only what the user was shown is committed.
  const chosen = { pr: !!kept, draft: !!kept?.draft, commit: session.dirty === true, withBase: false };
  if (session.isolated) openPush({ ui, session, chosen });
  else ui.say(`${fullName(session)} runs in the main checkout, so it has no branch of its own to push.`);
}

function openPush(props: PushProps): void {
  props.ui.open('confirm', <PushDialog {...props} />, { session: props.session.id });
}

function keep(ui: Ui, id: string, changes: Proposal): void {
  const { proposals } = ui.state;
  ui.update({ proposals: { ...proposals, [id]: { ...proposals[id], ...changes } } });
}

function PushDialog({ ui, session, chosen, known }: PushProps): ReactElement {
  const { id, host, branch, dirty, state, agent, pullRequest } = session;
  const name = fullName(session);
  const { close } = useDialog();
  const [choices, setChoices] = useState(chosen);
  const { commit, withBase, draft } = choices;
  const { typed, summary } = ui.state.proposals[id] ?? {};
  const agents = useAgentMessages(ui, (_, message) => keep(ui, id, { summary: message }));
  const followed = pullRequest?.state === 'open' || pullRequest?.state === 'draft' ? pullRequest : undefined;
  const pr = choices.pr && !followed;

  const key = JSON.stringify([commit, summary]);
  const [firstKey] = useState(key);
  const load = (): Promise<PullRequestDraft> => ui.client.call('draftPullRequest', { session: id, commit, summary });
  const given = key === firstKey ? known : undefined;
  const { value: drafted = given, error } = useLoads(pr && !given ? [{ key, load }] : []).get(key) ?? {};
  const open = followed ?? (pr ? drafted?.open : undefined);
  const isProposing = pr && !open;
  const own = typed?.trim() ? splitText(typed) : undefined;
  const shown = isProposing ? (own ?? drafted) : undefined;

  const edit = (): unknown => {
    const props = { ui, session, chosen: choices };
    if (shown) return editText({ ...props, known: drafted }, shown);
    close();
    const asked = ui.during('Drafting the pull request…', load());
    return ui.awaitDialog(asked.then((answer) => editText({ ...props, known: answer }, answer)));
  };
  const onYes = async (): Promise<void> => {
    if (isProposing) keep(ui, id, { draft });
    // A draft that was made without the forge may lack its template.
    const text = drafted?.trouble ? own : shown;
    const proposal = isProposing && { title: text?.title, body: text?.body, draft: draft || undefined };
    const pushing = ui.client.call('push', { session: id, pr, withBase, commit, ...proposal });
    const result = await ui.duringSlow(`Pushing ${name}…`, pushing);
    if (result.isNew || !own) ui.update({ proposals: omit(ui.state.proposals, [id]) });
    ui.say(describePush(result));
  };

  const toggle = (letter: string, label: string, choice: keyof Choices): Option => {
    const value = choices[choice];
    return { key: letter, label, value, onKey: () => setChoices({ ...choices, [choice]: !value }) };
  };
  const writing: Option =
    agents.waiting > 0
      ? { key: 'a', label: 'stop', value: 'waiting for its agent…', onKey: agents.stop }
      : { key: 'a', label: 'ask its agent', value: 'to write them', onKey: () => agents.ask([id], 'squash') };
  const trouble = isProposing ? (error ?? drafted?.trouble) : undefined;
  const warnings = [
    state === 'working' && 'It is still working, so its work may be half done.',
    trouble && `${trouble.message} ${drafted?.givesLink ? 'You get a link instead.' : trouble.hint}`,
    agents.failure,
  ];
  const effect = open ? `That updates pull request ${numberOf(open)}.` : 'Only that branch changes on the remote.';
  return (
    <Confirm
      title={`Push ${branch ?? name}${host ? ` from ${host}` : ''}?`}
      items={shown ? previewOf(shown) : isProposing && !error ? ['Drafting…'] : undefined}
      options={[
        !followed && toggle('p', 'pull request', 'pr'),
        isProposing && { key: 'e', label: 'edit', value: 'its title and description', onKey: edit },
        isProposing && !own && agent !== 'shell' && writing,
        isProposing && toggle('d', 'as a draft', 'draft'),
        dirty === true && toggle('c', 'commit first', 'commit'),
        toggle('b', 'unpushed base', 'withBase'),
      ]}
      warning={warnings.filter(Boolean).join(' ')}
      text={
        isProposing && !trouble
          ? `That opens this pull request${drafted?.base ? `, for ${drafted.base}` : ''}.`
          : effect
      }
      verb="push"
      onYes={onYes}
    />
  );
}

function previewOf({ title, body }: PullRequestText): string[] {
  return [title, ...nonEmptyLines(body).map((line) => `  ${line}`)];
}

function editText(props: PushProps, { title, body }: PullRequestText): void {
  const { ui, session, chosen } = props;
  ui.open(
    'form',
    <TextDialog
      title={`Pull request for ${fullName(session)}`}
      note="The first line is its title. Clear it all to get the draft back."
      text={`${title}\n\n${body}`}
      cursor={title.length}
      onChange={(typed) => keep(ui, session.id, { typed, draft: chosen.draft })}
      onDone={() => openPush(props)}
    />,
  );
}
