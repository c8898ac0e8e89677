import { createRequire } from 'node:module';

export const { version } = createRequire(import.meta.url)('spancast/package.json') as { version: string };
