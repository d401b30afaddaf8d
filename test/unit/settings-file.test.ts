import { expect, test } from 'vitest';
import { parseSettings } from '../../src/config/parse-settings.ts';

test.for([
  ['{"scrollback": "lots"}', '"scrollback" is wrong: it must be a number.'],
  ['{"scrollback": 1.5}', '"scrollback" is wrong: it must be a whole number.'],
  ['{"maxDepth": 11}', '"maxDepth" is wrong: it must be at most 10.'],
  ['{"maxSessions": 0}', '"maxSessions" is wrong: it must be at least 1.'],
  ['{"trashDays": 0}', '"trashDays" is wrong: it must be more than 0.'],
  ['{"checkCommand": ""}', '"checkCommand" is wrong: it must not be empty.'],
  ['{"checkCommand": null}', '"checkCommand" is wrong: it must be text in quotes.'],
  ['{"envFiles": "Link"}', '"envFiles" is wrong: it must be one of "link", "copy", "none".'],
  ['{"agents": {"a": {"command": "x -y"}}}', '"agents.a.command" is wrong: it must be a list in [ ].'],
  ['{"agents": {"": {}}}', '"agents." is wrong: it must have another name.'],
  ['{"mouse": "no"}', '"mouse" is wrong: it must be true or false.'],
  ['{"notify": true}', '"notify" is wrong: it must be "bell", "osc9", "osc777", "none" or { "command": "…" }.'],
  ['[]', 'the file as a whole is wrong: it must be keys and values in { }.'],
])('%s is refused in plain words', ([text, complaint]) => {
  expect(() => parseSettings(text, 'config.json')).toThrow(`config.json: ${complaint}`);
});
