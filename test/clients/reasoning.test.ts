import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { asked, completion, delta, serverThat, sse, streamed } from './support.js';

const THOUGHT = 'They want a greeting.\n</think>\n\nHi there';
const saying =
  (pieces, before = []) =>
  () =>
    sse([...before, ...pieces.map((content) => delta({ content })), delta({}, 'stop')]);

describe('where the chat template opens <think>', () => {
  it('a model that is known for it streams its answer alone, wherever the reply is split', async () => {
    for (let at = 0; at < THOUGHT.length; at++) {
      const { settings } = serverThat(saying([THOUGHT.slice(0, at), THOUGHT.slice(at), '!']));
      const { pieces, result } = await streamed({ ...settings, model: 'DeepSeek-R1-Distill-Qwen-7B' });
      assert.deepEqual([pieces.join(''), pieces.at(-1), result], ['Hi there!', '!', 'Hi there!']);
    }
  });

  it('any other does so once one reply has shown it', async () => {
    const { settings } = serverThat([completion(THOUGHT), saying([...THOUGHT])]);
    await asked(settings);
    assert.equal((await streamed(settings)).pieces.join(''), 'Hi there');
  });

  it('nothing is held back when the server keeps the reasoning apart', async () => {
    const { settings } = serverThat(saying(['Hi ', 'there'], [delta({ reasoning_content: 'Hm.' })]));
    assert.deepEqual((await streamed({ ...settings, model: 'qwq' })).pieces, ['Hi ', 'there']);
  });

  it('a reply with no reasoning comes whole, and the next is streamed again', async () => {
    const settings = { ...serverThat(saying(['Hi ', 'there'])).settings, model: 'qwq' };
    assert.deepEqual((await streamed(settings)).pieces, ['Hi there']);
    assert.deepEqual((await streamed(settings)).pieces, ['Hi ', 'there']);
  });
});
