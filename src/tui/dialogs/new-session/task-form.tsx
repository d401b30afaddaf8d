import { capitalize, compact } from 'es-toolkit';
import { Box, Text } from 'ink';
import type { ReactElement } from 'react';
import type { ErrorReport } from '../../../base/errors.ts';
import { abridged, plural, printable, revealed } from '../../../base/text.ts';
import type { IssueTask } from '../../../protocol/methods/starts.ts';
import type { Run } from '../../../protocol/screen.ts';
import { taskOf } from '../../../protocol/sessions.ts';
import { DIM, glyphsOf, type Span, styled } from '../../../terminal/cells/spans.ts';
import { fit } from '../../../terminal/cells/text.ts';
import type { Input } from '../../../terminal/input/decoder.ts';
import type { TaskList } from '../../backlog/pasted-list.ts';
import { Lines } from '../../widgets/cells.tsx';
import { EDITOR_KEYS, textIn } from '../../widgets/editor/field.ts';
import { viewField } from '../../widgets/editor/view.ts';
import { DialogFrame, useDialog, useTyping } from '../../widgets/frames.tsx';
import { type Binding, hintsOf, labelFor, on } from '../../widgets/keys.tsx';
import { ACCENT, ACCENTED } from '../../widgets/state-look.ts';
import { MORE_COLUMNS, TextField, useFieldSpace } from '../../widgets/text-field.tsx';
import { ErrorText } from '../error.tsx';
import { choiceIn, edited, FORM_KEYS, type FormRow, isTextRow, listOf, type NewSessionForm, rowsOf } from './form.ts';
import { markReadIfShown, readOn } from './reading.ts';

const PLACEHOLDERS = {
  prompt: 'what it should do (optional)',
  name: 'made from the prompt if left empty',
  model: "the agent's usual one if left empty",
};
const ORIGIN_OFFER = `  ${labelFor(FORM_KEYS.origin)} starts from an issue, pull request, branch or changes.`;
const LABEL_COLUMNS = 11;
const MAX_ERROR_DETAILS = 5;
/** The rows of the screen that each line of a list's preview asks for. */
const ROWS_PER_PREVIEW = 5;

interface TaskFormProps {
  title: string;
  form: NewSessionForm;
  error?: ErrorReport;
  /** Without these two, the form has been sent, and is only shown. */
  done?: Binding;
  onChange?(form: NewSessionForm): void;
  pickOrigin?: Binding;
  leave: Binding;
}

/** The rows that describe a session, for one that is new or one that is queued. */
export function TaskForm({ title, form, error, done, pickOrigin, leave, onChange }: TaskFormProps): ReactElement {
  const { isTight, columns, listRows, screen } = useDialog();
  const { active } = form;
  const list = isTight || error ? undefined : listOf(form);
  const aboutList = list ? linesAbout(list, form, Math.floor(screen.rows / ROWS_PER_PREVIEW)) : [];
  // On a small screen, the prompt or an error needs the room.
  const shown = rowsOf(form).filter((row) => !isTight || row === active || isWorthRoom(form, row));
  const otherRows = shown.length - 1 + aboutList.length + Number(!!form.issue);
  const width = columns - LABEL_COLUMNS;
  const [whole, besideOffer] = [useFieldSpace(otherRows, !!error), useFieldSpace(otherRows + 1, !!error)];
  // The offer gives its row to a prompt that needs it.
  const isShort = viewField(form.prompt, width - MORE_COLUMNS, whole.rows).usedRows <= besideOffer.rows;
  const offersOrigin = !!pickOrigin && !isTight && !error && isShort;
  const { rows, gap } = offersOrigin ? besideOffer : whole;
  const box = { columns: width - MORE_COLUMNS, rows };
  const seen = markReadIfShown(form, box);
  const aboutPrompt = form.issue ? [lineAbout(form.issue, !!seen.isUnread)] : aboutList;
  const enter = done && seen.isUnread ? on(done, () => onChange?.(readOn(form, box)), 'read on') : done;

  let latest = seen;
  const type = (input: Input): void => {
    latest = edited(latest, input, box);
    onChange?.(latest);
  };
  // A letter on a row of choices may change the host, and the next key must meet that host's agents.
  useTyping(onChange && isTextRow(active) ? { type, text: () => textIn(form.prompt) } : undefined);
  const rowKeys =
    active === 'prompt' ? [EDITOR_KEYS.newLine, EDITOR_KEYS.clear] : [!isTextRow(active) && FORM_KEYS.choose];
  const hints = hintsOf(done ? [enter, FORM_KEYS.row, ...rowKeys, leave] : [leave]);

  const rowOf = (row: FormRow): ReactElement => (
    <Box key={row}>
      <Lines width={LABEL_COLUMNS} lines={[glyphsOf([labelOf(row, row === active)])]} />
      {isTextRow(row) ? (
        <TextField
          field={seen[row]}
          columns={width}
          rows={row === 'prompt' ? rows : undefined}
          placeholder={PLACEHOLDERS[row]}
          hasCursor={row === active && !!onChange}
        />
      ) : (
        <ChoiceText {...choiceIn(form, row)} />
      )}
    </Box>
  );
  const noteOf = (text: string): Run[] => glyphsOf([[fit(text, width), styled(ACCENT)]]);
  return (
    <DialogFrame title={title} gap={gap} keys={[enter, pickOrigin, leave]} hints={hints} onOther={onChange && type}>
      <Box flexDirection="column">
        {rowOf('prompt')}
        {aboutPrompt.length > 0 && <Lines marginLeft={LABEL_COLUMNS} lines={aboutPrompt.map(noteOf)} />}
        {shown.slice(1).map(rowOf)}
        {offersOrigin && <Lines lines={[glyphsOf([[fit(ORIGIN_OFFER, columns), DIM]])]} />}
      </Box>
      {error && <ErrorText error={error} detailRows={Math.min(listRows, MAX_ERROR_DETAILS)} />}
    </DialogFrame>
  );
}

/** A choice that changes what Enter does is never out of sight. */
function isWorthRoom({ model, isPlanning, start, after, editing }: NewSessionForm, row: FormRow): boolean {
  const isSet = { model: textIn(model) !== '', mode: isPlanning, start: start !== 'now', after: !!after };
  return ({ prompt: true, agent: true, name: !editing, ...isSet } as Partial<Record<FormRow, boolean>>)[row] ?? false;
}

function lineAbout({ author, isOpen }: IssueTask, isUnread: boolean): string {
  const whose = `${isOpen ? 'By' : 'A closed issue, by'} ${revealed(author)}.`;
  return `${whose} ${isUnread ? 'There is more to read below.' : 'The agent gets just this text.'}`;
}

/** An offer to split the list, or else the tasks that it would make. */
function linesAbout(list: TaskList, { start }: NewSessionForm, rows: number): string[] {
  const { tasks, ticked, hasMarkers, hasContext } = list;
  const offer = `${labelFor(FORM_KEYS.split)} makes a task of each of the ${tasks.length} items.`;
  if (start !== 'each') return hasMarkers ? [offer] : [];
  const notes = compact([
    hasContext && 'Each gets the text around it.',
    ticked > 0 && `Skips ${plural(ticked, 'ticked item')}.`,
  ]);
  const numbered = tasks.map(({ text }, index) => `${index + 1}. ${taskOf(text)}`);
  return compact([...abridged(numbered, Math.max(2, rows)), notes.join(' ')]);
}

function labelOf(row: FormRow, isActive: boolean): Span {
  return isActive ? [`› ${capitalize(row)}`, ACCENTED] : [`  ${capitalize(row)}`];
}

function ChoiceText({ labels, index }: { labels: string[]; index: number }): ReactElement {
  const hasOthers = labels.length > 1;
  return (
    <Text wrap="truncate">
      {hasOthers && '‹ '}
      <Text bold>{printable(labels[index] ?? '')}</Text>
      {hasOthers && ' ›'}
      {hasOthers && <Text dimColor>{`  ${index + 1} of ${labels.length}`}</Text>}
    </Text>
  );
}
