export { hunkSpans, LINE_STYLES, marked, visibleText } from './row-lines.ts';
