import { describe, test } from 'node:test';
import { recordError, reviveError } from '../../packages/sdk/src/replay/thrown.js';
import { Turns } from '../../packages/sdk/src/replay/turns.js';
import { happensAt, keepsUpTo, mockImportedTimers, watch } from '../support/limits.js';

describe('recordings', () => {
  keepsUpTo('Causes of a recorded error', 3, (count) => {
    const chain = (left) => new Error('Failed.', left > 0 ? { cause: chain(left - 1) } : {});
    const causesOf = ({ cause }) => (cause ? 1 + causesOf(cause) : 0);
    return causesOf(reviveError(recordError(chain(count))));
  });

  test('Wait of a replay for the call that is next in order', async (t) => {
    mockImportedTimers(t);
    const second = watch(new Turns([1, 2]).wait(2, true));
    await happensAt(t, 1000, () => second.settled);
  });
});
