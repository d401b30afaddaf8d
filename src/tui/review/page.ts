import { fullName } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/model.ts';
import { leavesPage, type Page } from '../dialogs/page.ts';
import type { Input } from '../input/decoder.ts';
import { nameOf } from '../input/key-names.ts';
import type { Ui } from '../ui.ts';
import { drawReview } from './draw.ts';
import { reviewInput } from './input.ts';
import { Review } from './review.ts';

/** By session id, so that a review reopens where it was left. */
const reviews = new WeakMap<Ui, Map<string, Review>>();

function reviewOf(ui: Ui, id: string): Review {
  const known = reviews.get(ui) ?? new Map<string, Review>();
  for (const other of known.values()) other.shelve();
  const review = known.get(id) ?? new Review(ui, id);
  reviews.set(ui, known.set(id, review));
  return review;
}

export async function openReview(ui: Ui, session: SessionInfo): Promise<void> {
  const { id, isolated } = session;
  if (!isolated)
    return ui.say(`${fullName(session)} runs in the main checkout, so it has no changes of its own to review.`);
  const review = reviewOf(ui, id);
  /** Keys typed before the diff arrives are meant for it. */
  let early: Input[] | undefined = [];
  const page: Page = {
    kind: 'page',
    reopen: () => openReview(ui, session),
    draw: (screen, regions) => drawReview(review, screen, regions),
    input(input) {
      const leavesAtOnce = early?.length === 0 && 'key' in input && leavesPage(nameOf(input.key));
      if (leavesAtOnce) return ui.update({ dialog: null });
      if (early) early.push(input);
      else reviewInput(review, input);
      ui.update({});
    },
  };
  const opening = review.open();
  ui.update({ dialog: page });
  await opening;
  const typed = early;
  early = undefined;
  for (const input of typed) if (ui.state.dialog === page) page.input(input);
  ui.update({});
}
