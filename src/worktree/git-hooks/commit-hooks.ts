export { CommitHooks, type HookCheckout, type WithHookCheckout } from './git-hooks.ts';
