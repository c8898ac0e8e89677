// What the commands say of a first program, and of a first mistake.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ask, conversation, role } from 'spancast';
import { callsTool, scriptedModel } from 'spancast/testing';
import { renderTries } from '../../packages/cli/src/terminal/fork.js';
import { diagnose } from '../../packages/traces/src/internal.js';
import { workspace } from './support.js';

const { spancast, runOf } = workspace();

test('an agent that hands the conversation over has not lost the request', async () => {
  const member = (name: string) => role({ name, instructions: 'You help.' }, (said: string) => ask(said));
  const chat = conversation({ agents: { triage: member('triage'), billing: member('billing') } });
  const { settings } = scriptedModel([callsTool('transfer_to_billing'), 'Order A17 has its refund.']);
  const { retention } = diagnose(await runOf(() => chat('I want a refund for order A17.'), settings));
  assert.deepEqual(
    retention.map(({ label }) => label),
    ['billing'],
  );
});

test('fork says in flags what it lacks', async () => {
  const both = ['--app', 'app.ts', '--budget', '20k'];
  const mistakes: [string[], RegExp][] = [
    [[], /fork needs --app, the module.+ and --budget, .+0\.50usd, or 20k tokens\./],
    [[...both, '--instructions', 'Be kind.'], /Say with --at /],
    [[...both, '--at', 'a', '--output', 'x', '--model', 'm'], /Leave out --instructions and --model/],
  ];
  for (const [flags, message] of mistakes) {
    const { code, stderr } = await spancast(['fork', 'latest', ...flags]);
    assert.deepEqual([code, message.test(stderr)], [2, true], stderr);
  }
});

test('the outputs of a run and its forks are shown where they differ', () => {
  const usage = { calls: 1, inputTokens: 1, outputTokens: 1, totalTokens: 2 };
  const shown = (recorded: string, output: string) => {
    const fork = { traceId: 'b', output, usage, scores: [], wouldRun: [], saved: { calls: 0, tokens: 0 } };
    const screen = { columns: 100, paint: (_style, text) => text };
    return renderTries({ output: recorded } as never, { before: {}, tries: [fork], usage } as never, screen).join('\n');
  };
  const start = 'We are sorry about order A17, and you can send the kettle back to us within';
  assert.match(shown(`${start} 30 days.`, `${start} 90 days.`), /…to us within 30 days\.\n.+…to us within 90 days\./);
  assert.match(shown(`${start} `, `${start} a week.`), /…to us within a week\./);
  assert.match(shown(start, start), /We are sorry.+\n.+We are sorry/);
});
