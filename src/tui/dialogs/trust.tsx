import type { ErrorReport } from '../../base/errors.ts';
import { asksAboutCode } from '../../protocol/describe/results.ts';
import { describePlace } from '../../protocol/host-names.ts';
import type { Ui } from '../app/ui.ts';
import { confirm } from './confirm.tsx';
import { errorView } from './error.tsx';

/** More than this might not all be on the screen, and no one should approve what they cannot read. */
const CHARS_PER_SPARE_ROW = 30;
const OVERHEAD_ROWS = 9;

/** Shows what would run. If the user approves it, `retry` does what was refused. */
export function askForTrust(ui: Ui, refusal: ErrorReport, retry: () => Promise<void>): void {
  const shown = refusal.details ?? [];
  const { origin = {} } = refusal;
  const text = shown.join('; ');
  if (text.length > (ui.state.size.rows - OVERHEAD_ROWS) * CHARS_PER_SPARE_ROW) {
    ui.open('error', errorView(refusal), { error: refusal });
    return;
  }
  const onYes = async (): Promise<void> => {
    await ui.client.call('trust', { shown }, origin);
    await retry();
  };
  const isCode = asksAboutCode(refusal);
  const title = `Trust ${isCode ? 'this code' : '.spinney/project.json'}${describePlace(origin)}?`;
  const warning = isCode ? refusal.message : 'This comes with the repository, and will run as you.';
  confirm(ui, { title, warning, text, verb: 'trust it', onYes });
}
