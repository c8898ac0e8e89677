// Starts a run, and ends without closing anything.
import { remote } from 'spancast/bullmq';

const { REDIS_URL = '', PREFIX, TOKENS } = process.env;
const budget = TOKENS ? { tokens: Number(TOKENS), onAlert() {} } : undefined;
const report = remote('report', { connection: REDIS_URL, prefix: PREFIX, waitMs: 60_000 });
await report.start('Tides', { runId: 'report-1', budget });
process.send?.('ready', () => process.disconnect());
