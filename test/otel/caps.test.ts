import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { createNoopMeter } from '@opentelemetry/api';
import { configure, defineTopology, role, run, tool } from 'spancast';
import { callsTool } from 'spancast/testing';
import { z } from 'zod';
import { Drops } from '../../packages/otel/src/drops.js';
import { ExportQueue } from '../../packages/otel/src/export/queue.js';
import { settle } from '../../packages/otel/src/flush.js';
import { Instruments } from '../../packages/sdk/src/telemetry/instruments.js';
import { ATTR, CONTENT } from '../../packages/sdk/src/telemetry/names.js';
import { asked, completion, serverThat } from '../clients/support.js';
import { cutsPast, happensAt, holdsUpTo, idle, keepsUpTo, never, text, times, watch } from '../support/limits.js';
import { recordEachTest, useModel } from '../support/setup.js';

const recorder = recordEachTest();
const last = (kind) => recorder.ofKind(kind).at(-1);

describe('spans', () => {
  const withTool = (options, body) => {
    useModel([callsTool('f'), 'Done.']);
    return asked({}, 'Go', [tool({ name: 'f', description: '-', input: z.object({}), ...options }, body)]);
  };

  cutsPast('Length of a content attribute', 1_000_000, async (content) => {
    configure({ content: true });
    await role({ instructions: '-' }, async (_input) => 'Done.')(content);
    return last('agent').attributes[CONTENT.input];
  });

  cutsPast("Length of a span's error message", 1000, async (message) => {
    configure({ content: true });
    await assert.rejects(role({ instructions: '-' }, () => Promise.reject(new Error(message)))());
    return last('agent').error;
  });

  for (const name of [ATTR.responseId, ATTR.responseModel, ATTR.toolCallId]) {
    cutsPast("Length on a span of a server's id for a reply, a model or a tool call", 256, async (id) => {
      const calling = completion({ tool_calls: [{ id, function: { name: 'f', arguments: '{}' } }] });
      await asked(serverThat([calling, { ...completion('Done.'), id, model: id }]).settings);
      return last(name === ATTR.toolCallId ? 'tool' : 'llm').attributes[name];
    });
  }

  cutsPast("Length of a decision's choice", 200, async (choice) => {
    await defineTopology('mine', (_input, team) => team.decide('what', () => ({ choice })))('Go');
    return last('decision').attributes[ATTR.decisionChoice];
  });

  cutsPast("Length of an approver's name", 200, async (by) => {
    await run(() => withTool({ approval: true }, () => 1), { approve: () => ({ approved: true, by }) });
    return last('decision').attributes[ATTR.decisionBy];
  });
});

describe('metrics', () => {
  const instruments = () => new Instruments(createNoopMeter());

  holdsUpTo('Values of a metric label', 100, (count) => {
    const own = instruments();
    return !times(count, (n) => own.bound('agent', n)).includes('_OTHER');
  });

  cutsPast("Length of a label's value", 120, (value) => instruments().bound('agent', value));
});

describe('the export queue', () => {
  const context = { traceFlags: 1 };
  const spanOf = (size = 500) => ({ spanContext: () => context, attributes: { text: text(size - 500) } });

  /** A queue that holds `spans`, in front of a collector that answers with `send`. */
  function queueOf(t, spans, send = never) {
    t.mock.timers.reset();
    t.mock.timers.enable({ apis: ['setTimeout'] });
    configure({ onFault() {} });
    const [sent, drops] = [[], new Drops()];
    const transport = { send: (batch) => sent.push(batch.length) && send(), sendBlocking: (batches) => batches.length };
    const queue = new ExportQueue(transport, drops);
    for (const span of spans) queue.onEnd(span);
    return { queue, sent, drops };
  }
  const small = (count) => Array(count).fill(spanOf());
  const batches = (count) => small(count * 512);

  holdsUpTo('Spans in the export queue', 100_000, (count, t) => queueOf(t, small(count)).drops.total === 0);

  holdsUpTo('Length of the queued attributes, plus 500 a span', 128_000_000, (size, t) => {
    const spans = [...Array(127).fill(spanOf(1e6)), spanOf(size - 127e6)];
    return queueOf(t, spans).drops.total === 0;
  });

  keepsUpTo('Spans in a batch', 512, (count, t) => {
    const { queue, sent } = queueOf(t, small(count));
    queue.forceFlush();
    return sent[0];
  });

  test('Length at which a batch is full', (t) => {
    const sentAfter = (size) => {
      const { queue, sent } = queueOf(t, [spanOf(size), spanOf()]);
      queue.forceFlush();
      return sent;
    };
    assert.deepEqual([sentAfter(2_000_000 - 1), sentAfter(2_000_000)], [[2], [1, 1]]);
  });

  keepsUpTo('Batches in flight', 4, async (count, t) => {
    const { sent } = queueOf(t, batches(count));
    await idle();
    return sent.length;
  });

  holdsUpTo('Batches sent in process.exit()', 40, (count, t) => {
    const { queue, drops } = queueOf(t, batches(count));
    queue.exit();
    return drops.total === 0;
  });

  test('Wait for a batch to fill', async (t) => {
    const { sent } = queueOf(t, small(1));
    await happensAt(t, 200, () => sent.length === 1);
  });

  test('Longest wait between tries in an outage', async (t) => {
    const { queue, sent } = queueOf(t, small(1), () => Promise.reject(new Error('Down.')));
    await queue.forceFlush();
    for (let tries = 1; tries < 8; tries++) {
      await happensAt(t, Math.min(250 * 2 ** tries, 10_000), () => sent.length > tries);
    }
  });
});

test('Wait of flush() and shutdown()', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const faults = [];
  configure({ onFault: (fault) => faults.push(fault) });
  const call = watch(settle([never], 'flush'));
  await happensAt(t, 10_000, () => call.settled);
  assert.match(String(faults), /had not finished/);
});

holdsUpTo('Time between reports of dropped spans', 10_000, (laterMs, t) => {
  let [nowMs, reports] = [0, 0];
  t.mock.restoreAll();
  t.mock.method(performance, 'now', () => nowMs);
  configure({ onFault: () => reports++ });
  const drops = new Drops();
  drops.add('rejected', 1);
  nowMs = laterMs;
  drops.add('rejected', 1);
  return reports === 1;
});
