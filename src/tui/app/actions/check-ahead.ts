import { reportOf } from '../../../base/errors.ts';
import type { CallOptions } from '../../../client/client.ts';
import { describeCheckAhead } from '../../../protocol/describe/ready.ts';
import { describePlace } from '../../../protocol/host-names.ts';
import { askForTrust } from '../../dialogs/trust.tsx';
import { focusedSession } from '../state.ts';
import type { Ui } from '../ui.ts';

/** For the project and the machine of the session that has the focus. */
export async function toggleCheckAhead(ui: Ui): Promise<void> {
  const focused = focusedSession(ui.state);
  const place: CallOptions = { host: focused?.host ?? null, project: focused?.project };
  const isOn = !(await ui.client.call('checksAhead', {}, place)).isOn;
  const set = async (): Promise<void> => {
    await ui.client.call('setCheckAhead', { isOn }, place);
    const back = `${ui.keyHint('checkAhead')} turns it ${isOn ? 'off' : 'on'}.`;
    ui.say(`${describeCheckAhead(isOn, describePlace(focused ?? {}))} ${back}`);
  };
  await set().catch((error: unknown) => {
    const refusal = reportOf(error);
    if (refusal.code !== 'untrusted') throw error;
    askForTrust(ui, refusal, set);
  });
}
