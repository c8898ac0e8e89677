// Starts a run, and ends without closing anything.
import { remote } from 'spancast/bullmq';

const { REDIS_URL = '', PREFIX } = process.env;
await remote('report', { connection: REDIS_URL, prefix: PREFIX, waitMs: 60_000 }).start('Tides', { runId: 'report-1' });
process.send?.('ready', () => process.disconnect());
