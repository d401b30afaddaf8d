import type { Handler } from '../request.ts';

export const offerTerminal: Handler<'offerTerminal'> = ({ viewer }, size) => {
  viewer.prompts.size = size;
  return null;
};

export const promptInput: Handler<'promptInput'> = ({ viewer }, { id, key }) => {
  viewer.prompts.input(id, key);
  return null;
};
