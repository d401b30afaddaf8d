import { expect, test } from 'vitest';
import { withDraftMark, withoutQuickActions } from '../../src/forge/gitlab/proposal.ts';
import { withoutRunnersMarks } from '../../src/forge/gitlab/trace.ts';
import { logTail } from '../../src/forge/log.ts';

test.for([
  ['Done.\n/merge', 'Done.\n /merge'],
  ['Done.\r\n/CLOSE\r\n', 'Done.\n /CLOSE\n'],
  ['Done.\n\r/mer\rge', 'Done.\n /merge'],
  ['\n /target_branch release', '\\/target_branch release'],
  ['/label ~bug\n/assign me', '/label ~bug\n/assign me'],
  ['/usr/bin/env and /merge', '/usr/bin/env and /merge'],
])('the description %j is sent as %j', ([body, sent]) => {
  expect(withoutQuickActions(body)).toBe(sent);
});

test.for(['Fix it', 'draft: Fix it', '[Draft] Fix it'])('%s has one mark as a draft', (title) => {
  expect(withDraftMark(title)).toBe('Draft: Fix it');
});

test("a job's log keeps the job's own output and the verdict", () => {
  const lines = [
    '00O section_start:1:step_script[collapsed=true]\r',
    '00O+\x1b[0K\x1b[36;1mExecuting "step_script"\x1b[0;m',
    '01O FAIL ',
    '01O+cart',
    '00O section_end:2:step_script\r',
    '00O+\x1b[0Ksection_start:2:upload_artifacts_on_failure\r',
    '00O+\x1b[0KUploading artifacts',
    '00O section_end:3:upload_artifacts_on_failure\r',
    '00O+\x1b[0KERROR: Job failed: exit code 1',
  ];
  const trace = lines.map((line) => `2030-01-02T03:04:05.000000Z ${line}\n`).join('');
  expect(logTail(withoutRunnersMarks(trace))).toBe(
    'Executing "step_script"\nFAIL cart\nERROR: Job failed: exit code 1',
  );
});
