// Writes the dashboard and the alert rules: npx tsx packages/otel/monitoring/generate.ts
import { writeFileSync } from 'node:fs';
import { DEPLOY, generatedFiles } from './files.js';

for (const [path, text] of Object.entries(generatedFiles())) writeFileSync(new URL(path, DEPLOY), text);
