import type { LanguageFn } from 'highlight.js/lib/core';

declare const grammar: LanguageFn;
export default grammar;
