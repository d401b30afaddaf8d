export { outputTail, type ProgramResult, type RunProgram } from '../repository.ts';
