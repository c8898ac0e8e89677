// What every RecordingStore must do. How recordings expire is for a store's own tests.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { describe, test } from 'node:test';
import { ask, deleteRecording, type RecordingStore, readRecording, role, run } from 'spancast';
import { scriptedModel } from 'spancast/testing';

/** Registers the tests. Each uses run ids of its own, so `open` may give the same store each time. */
export function recordingStoreContract(name: string, open: () => RecordingStore | Promise<RecordingStore>): void {
  const it = (title: string, body: (store: RecordingStore, id: string) => Promise<void>): void =>
    void test(title, async () => body(await open(), randomUUID()));

  describe(`${name} keeps the store's contract`, () => {
    it('a run that it does not have has no lines, and can be deleted', async (store, id) => {
      assert.deepEqual(await store.read(id), []);
      await store.delete(id);
    });

    it('lines come back whole', async (store, id) => {
      const lines = ['{}', '{"text":"é 漢 🙂 \u2028 \\n"}', JSON.stringify('x'.repeat(2_000_000)), '{}'];
      for (const line of lines) await store.append(id, line);
      assert.deepEqual(await store.read(id), lines);
    });

    it('lines keep the order of the calls, even when none is awaited', async (store, id) => {
      const lines = Array.from({ length: 300 }, (_, n) => JSON.stringify({ n, pad: 'x'.repeat((n * 7919) % 5000) }));
      const writes = [];
      for (const [n, line] of lines.entries()) {
        writes.push(store.append(id, line));
        if (n % 40 === 0) await new Promise(setImmediate);
      }
      await Promise.all(writes);
      assert.deepEqual(await store.read(id), lines);
    });

    it('a run id is data, never a path or a pattern', async (store, id) => {
      const ids = ['a', 'A', 'a/b', 'a:b', '../a', 'a*', '{a}', 'a b', 'a\nb', '漢', 'x'.repeat(1000)].map(
        (s) => s + id,
      );
      for (const [n, runId] of ids.entries()) await store.append(runId, String(n));
      for (const [n, runId] of ids.entries()) assert.deepEqual(await store.read(runId), [String(n)]);
    });

    it('delete forgets one run, which can then start again', async (store, id) => {
      await Promise.all([store.append(id, '1'), store.append(`${id}-2`, '2')]);
      await store.delete(id);
      assert.deepEqual([await store.read(id), await store.read(`${id}-2`)], [[], ['2']]);
      await store.append(id, '3');
      assert.deepEqual(await store.read(id), ['3']);
    });

    it("the later of two deletions leaves another tenant's run that began in between", async (recordings, runId) => {
      const name = role('Say your name.', () => ask('Who are you?'));
      const begin = (tenant: string) => run(name, { ...scriptedModel([tenant]).settings, recordings, runId, tenant });
      await begin('a');
      const late: RecordingStore = {
        ...recordings,
        async delete(...args) {
          await deleteRecording(recordings, runId, { tenant: 'a' });
          await begin('b');
          return recordings.delete(...args);
        },
      };
      await deleteRecording(late, runId, { tenant: 'a' });
      const outputOf = async (tenant: string) => (await readRecording(recordings, runId, { tenant }))?.output;
      assert.deepEqual([await outputOf('a'), await outputOf('b')], [undefined, 'b']);
    });

    it('a run that was recorded in it replays and resumes with no request', async (recordings, runId) => {
      const model = scriptedModel(['one', 'two']);
      const twice = role('Count.', async (word: string) => [await ask(word), await ask(word)]);
      const options = { ...model.settings, recordings };
      await run(() => twice('go'), { ...options, runId });
      assert.deepEqual((await run(() => twice('go'), { ...options, replay: runId })).output, ['one', 'two']);
      assert.deepEqual((await run(() => twice('go'), { ...options, resume: runId })).output, ['one', 'two']);
      assert.equal(model.requests.length, 2);
      assert.equal((await readRecording(recordings, runId))?.calls.length, 2);
    });
  });
}
