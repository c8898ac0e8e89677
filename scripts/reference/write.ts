// Rewrites docs/api.md and docs/api/ from the doc comments: npm run reference
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { makeReference } from './pages.js';

const { pages, undocumented } = makeReference();
rmSync('docs/api', { recursive: true, force: true });
mkdirSync('docs/api');
for (const [path, text] of pages) writeFileSync(path, text);
console.log(`Wrote ${pages.size} pages.`);
if (undocumented.length > 0) console.log(`These need a doc comment: ${undocumented.join(', ')}.`);
