import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { tool } from 'spancast';
import { callsTool, says } from 'spancast/testing';
import { z } from 'zod';
import { asked } from '../clients/support.js';
import { cutsPast, holdsUpTo, keepsUpTo, refusesPast, text, times } from '../support/limits.js';
import { recordEachTest, textOf, useModel } from '../support/setup.js';

recordEachTest();
const toolThat = (body, name = 'f') => tool({ name, description: '-', input: z.object({}) }, body);

refusesPast(
  'Model calls in a tool loop',
  8,
  (calls) => {
    useModel([...times(calls - 1, () => callsTool('f')), 'Done.']);
    return asked({}, 'Go', [toolThat(() => 1)]);
  },
  { reason: 'max_steps' },
);

test('Tool calls in one reply, which all run at once', async (_t) => {
  let ran = 0;
  const calling = (count) => {
    useModel([callsTool('f', {}, ...times(count - 1, () => callsTool('f'))), 'Done.']);
    return asked({}, 'Go', [toolThat(() => ++ran)]);
  };
  await calling(128);
  await assert.rejects(calling(128 + 1), { code: 'REPLY_TOO_LARGE' });
  assert.equal(ran, 128);
});

refusesPast(
  "Levels in a prompt's data",
  200,
  (levels) => {
    useModel(['Done.']);
    const nested = (left) => ({ inner: left > 1 && nested(left - 1) });
    return asked({}, nested(levels));
  },
  { code: 'TOO_DEEP' },
);

refusesPast("Length of a tool's name", 64, (length) => toolThat(() => 1, text(length)), { code: 'INVALID_OPTION' });

describe('asking again', () => {
  async function secondRequest(options) {
    const { requests } = useModel([says({ a: 1 }), says({ a: 1 })]);
    await assert.rejects(asked({ ...options, retry: { attempts: 2 } }));
    return textOf(requests[1]);
  }

  keepsUpTo('Problems told to the model when it is asked again', 5, async (count) => {
    const request = await secondRequest({ check: () => times(count, (n) => `flaw-${n}`) });
    return request.match(/flaw-\d/g).length;
  });

  cutsPast('Length of a problem from a check', 1000, (problem) => secondRequest({ check: () => [problem] }));

  holdsUpTo('Length of a problem from a schema', 300, async (length) => {
    const problem = text(length - 'Field "a": '.length);
    const request = await secondRequest({ output: z.object({ a: z.number().refine(() => false, problem) }) });
    return request.includes(`Field "a": ${problem}`);
  });
});
