import { conda } from './install.js';

/** The folder that holds Node 24's `node`, `npm` and `npx`. Put it first on PATH, or npm runs on the host's Node. */
export function node24(): Promise<string> {
  return conda('nodejs=24.16.0');
}
