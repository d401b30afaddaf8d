import { expect, test } from 'vitest';
import { concerns } from '../../src/server/status/git-changes.ts';

const concernsLogin = (path: string): boolean => concerns(path, ['fix/login', 'main'], { adminId: 'login' });

test.for(['refs/heads/main', 'refs/heads/fix', 'refs/remotes', 'worktrees', 'worktrees/login/index', 'info/exclude'])(
  "a worktree's status is read again after a change at %s",
  (path) => expect(concernsLogin(path)).toBe(true),
);

test.for(['refs/heads/fix/other', 'refs/heads/main.lock', 'refs/tags', 'worktrees/login-2/index', 'index', 'HEAD'])(
  "a worktree's status stands after a change at %s",
  (path) => expect(concernsLogin(path)).toBe(false),
);
