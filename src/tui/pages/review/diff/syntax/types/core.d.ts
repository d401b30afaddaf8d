// package.json puts this folder in place of highlight.js's own types, which declare the browser's globals in every file.

export type LanguageFn = (library: Library) => object;

export interface Library {
  newInstance(): Library;
  registerLanguage(name: string, grammar: LanguageFn): void;
  highlight(code: string, options: { language: string; ignoreIllegals: boolean }): { value: string };
}

declare const library: Library;
export default library;
