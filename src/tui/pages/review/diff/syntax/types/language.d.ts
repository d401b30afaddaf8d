import type { LanguageFn } from './core.d.ts';

declare const grammar: LanguageFn;
export default grammar;
