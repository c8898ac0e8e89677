// Takes docs/images/report.png: the report of a run on a scripted model, with one planted fault.
// Reduce it to 128 colours afterwards, which makes it a third of the size.
// npm run build && node --import tsx test/cli/picture.ts
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { configure, pipeline, reviewed, supervisor } from 'spancast';
import { startTelemetry } from 'spancast/otel';
import { callsTool, says, scriptedModel } from 'spancast/testing';
import { launchChromium } from '../support/servers/chromium.js';
import { agent, BIN, Verdict } from './support.js';

const goal = 'Plan 4 days in Lisbon for two vegetarians, on a budget of 900 euros.';
const plan = 'Lisbon in 4 days for two vegetarians: Alfama, Belém and Sintra, on a budget of';
const after = (delayMs: number, reply: unknown) => says(reply, { delayMs });
const search = (q: string) => ({ ...callsTool('search', { q }), delayMs: 250 });
const tasks = [
  { worker: 'hotels', task: 'Find rooms in Lisbon for 4 days.' },
  { worker: 'food', task: 'Find vegetarian dinners in Lisbon.' },
];

const research = supervisor({
  name: 'research',
  workers: {
    hotels: agent('hotels', [search('Lisbon guesthouse'), after(700, 'A guesthouse in Lisbon: 4 days for 340 euros.')]),
    food: agent('food', [after(450, 'Terra and Ao 26 serve vegetarian dinners in Lisbon.')]),
  },
  synthesize: agent('planner', [after(600, `${plan} 900 euros.`)]),
  ...scriptedModel([after(400, { action: 'delegate', tasks }), after(200, { action: 'finish' })]).settings,
});
const verdicts = [
  after(300, { passed: false, comment: 'Say how to get there from the airport.' }),
  after(250, { passed: true }),
];
const polish = reviewed({
  name: 'polish',
  worker: agent('editor', [
    after(500, `${plan} 900 euros.`),
    after(550, `${plan} 1900 euros. Take the metro from the airport.`),
  ]),
  reviewer: agent('critic', verdicts, { output: Verdict, temperature: 0 }),
});

const store = mkdtempSync(join(tmpdir(), 'spancast-picture-'));
const telemetry = startTelemetry({ serviceName: 'travel', store });
configure({ prices: { scripted: { input: 2, output: 8 } } });
await pipeline([research, polish], { name: 'trip' })(goal);
await telemetry.shutdown();

const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: 1240, height: 1080 } });
await page.setContent(execFileSync(process.execPath, [BIN, 'view', '--from', store, '-o', '-'], { encoding: 'utf8' }));
await page.screenshot({ path: 'docs/images/report.png' });
await browser.close();
rmSync(store, { recursive: true });
