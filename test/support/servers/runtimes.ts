import { join } from 'node:path';
import { conda } from './install.js';

export const bun = async (): Promise<string> => join(await conda('bun=1.3.11'), 'bun');

export const deno = async (): Promise<string> => join(await conda('deno=2.8.0'), 'deno');
