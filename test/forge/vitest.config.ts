import { defineConfig } from 'vitest/config';
import main from '../../vitest.config.ts';

export default defineConfig({ ...main, test: { ...main.test, include: ['test/forge/*.forge.ts'] } });
