// The tables of cases that `evaluate` reads.
import assert from 'node:assert/strict';
import { ask, evaluate, role } from 'spancast';
import { scriptedModel } from 'spancast/testing';
import { readRows } from '../../../packages/sdk/src/evaluate/rows.js';
import { readCases } from '../../../packages/sdk/src/evaluate/suite/cases.js';
import { type Dice, generated } from '../mutate.js';
import { inFile, RAW, type Sample } from '../target.js';

const history = [
  { role: 'user', content: [{ type: 'text', text: 'Hi' }] },
  { role: 'assistant', content: 'Hello.' },
];
const ROWS = [
  { id: 1, input: 'Where is A17?', expect: 'Shipped.', history },
  { name: 'b', question: { order: 7 }, answer: ['Lost'] },
];
const quoted = (cell: string): string => `"${cell.replaceAll('"', '""')}"`;
const team = role({ name: 'team', instructions: 'Help.' }, (input: string) => ask(input));

const asCases = (name: string) => (text: string) =>
  inFile(name, text, async (file) => {
    const cases = await readCases(file);
    if (cases[0]?.error) throw cases[0].error;
    if (cases.length > 10) return;
    const report = await evaluate(file, team, {
      ...scriptedModel(() => 'Shipped.').settings,
      budget: { tokens: 1e9 },
      scorers: { any: () => 1 },
    });
    for (const { error } of report.cases) assert.doesNotMatch(String(error), RAW);
  });

/** Any quoted cell comes back as it was, whatever the delimiter. */
async function roundTrip(text: string, dice: Dice): Promise<void> {
  const cells = [`a${text}z`, JSON.stringify([generated(dice)])].map((cell) => cell.replace(/\r/g, '').toWellFormed());
  const delimiter = dice.pick([...',;\t|']);
  const csv = [['input', 'expect'], cells.map(quoted)].map((row) => row.join(delimiter));
  const [row] = await inFile('cases.csv', csv.join('\r\n'), readRows);
  assert.deepEqual([row?.input, row?.expect], cells);
}

export const samples = (): Sample[] => [
  [
    `Cases\nid,input,expect,history\n1,"Where, then?",Shipped.,${quoted(JSON.stringify(history))}\n2,And B?,,\n`,
    asCases('a.csv'),
  ],
  ['Question\tAnswer\r\nWhere?\tShipped.\r\n', asCases('a.tsv')],
  [JSON.stringify(ROWS), asCases('a.json')],
  [ROWS.map((row) => `${JSON.stringify(row)}\n`).join(''), asCases('a.jsonl')],
  ['Say "hi",\nthen; go|on', roundTrip],
];
