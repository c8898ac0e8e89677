// Rewrites the reports in this folder: npx tsx api/update.ts
import { readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { makeReports, REPORTS } from './reports.js';

const reports = await makeReports();
for (const name of await readdir(REPORTS)) {
  if (name.endsWith('.api.md') && !reports.has(name)) await rm(join(REPORTS, name));
}
for (const [name, report] of reports) await writeFile(join(REPORTS, name), report);
console.log(`Wrote ${reports.size} reports. Review them with: git diff api/`);
