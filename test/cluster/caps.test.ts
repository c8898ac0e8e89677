import { describe } from 'node:test';
import { remote } from 'spancast/bullmq';
import { checkJson } from '../../packages/cluster/src/jobs/payload.js';
import { refusesPast, text } from '../support/limits.js';

describe('remote members', () => {
  // A member connects on its first call, and none is called.
  const connection = 'redis://127.0.0.1';
  const invalid = { code: 'INVALID_OPTION' };
  const lists = (levels) => (levels > 1 ? [lists(levels - 1)] : []);

  refusesPast('Highest maxBytes', 512 * 2 ** 20, (maxBytes) => remote('a', { connection, maxBytes }), invalid);
  refusesPast("Length of a remote member's name", 100, (length) => remote(text(length), { connection }), invalid);
  refusesPast('Length of a key prefix', 100, (length) => remote('a', { connection, prefix: text(length) }), invalid);
  refusesPast('Levels in a remote input or output', 200, (levels) => checkJson(lists(levels), 'It', 1e6), {
    code: 'NOT_JSON',
  });
});
