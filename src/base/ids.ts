import { randomBytes } from 'node:crypto';

export function newId(): string {
  return randomBytes(5).toString('hex');
}
