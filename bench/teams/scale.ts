// The topologies' own time and memory as the fan-out grows. Members do nothing, and no tracer provider is registered.
import { setImmediate as tick } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { each, graph, network, parallel } from 'spancast';

type Work = () => Promise<unknown>;

const range = (count: number): number[] => [...Array(count).keys()];

function graphOf(count: number, run: Work, needsOf: (node: number) => number[]): Promise<unknown> {
  const nodes = range(count).map(
    (node) => [`n${node}`, { run, needs: needsOf(node).map((need) => `n${need}`) }] as const,
  );
  return graph(Object.fromEntries(nodes))('input');
}

const SHAPES: Record<string, (count: number, work: Work) => Promise<unknown>> = {
  each: (count, work) => each(work)(range(count)),
  'each, concurrency 16': (count, work) => each(work, { concurrency: 16 })(range(count)),
  parallel: (count, work) =>
    parallel({ members: Object.fromEntries(range(count).map((n) => [`m${n}`, work])) })('input'),
  'graph, a chain': (count, work) => graphOf(count, work, (node) => (node > 0 ? [node - 1] : [])),
  'graph, all into one': (count, work) => graphOf(count, work, (node) => (node === count - 1 ? range(node) : [])),
  'network, a chain': (count, work) =>
    network({
      agents: { a: ({ turn }, mail) => work().then(() => turn < count && mail.send('a', turn)) },
      start: 'a',
      maxMessages: count,
    })('input'),
};

async function medianMs(once: Work): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round < 7; round++) {
    const startedAt = performance.now();
    await once();
    times.push(performance.now() - startedAt);
  }
  return times.sort((a, b) => a - b)[3] ?? 0;
}

export async function scale(): Promise<void> {
  setFlagsFromString('--expose-gc');
  const collect: () => void = runInNewContext('gc');
  const heap = (): number => {
    collect();
    return process.memoryUsage().heapUsed;
  };
  console.log('| | 1,000: ms | MB | 10,000: ms | MB |');
  for (const [name, shape] of Object.entries(SHAPES)) {
    const cells: string[] = [];
    await shape(10_000, tick);
    for (const count of [1000, 10_000]) {
      const ms = await medianMs(() => shape(count, tick));
      const before = heap();
      let started = 0;
      let held = 0;
      // The heap is read as the last member but one starts, when most is held.
      await shape(count, () => {
        if (++started === count - 1) held = heap() - before;
        return tick();
      });
      cells.push(ms.toFixed(0), (Math.max(0, held) / 2 ** 20).toFixed(1));
    }
    console.log(`| ${name} | ${cells.join(' | ')} |`);
  }
}
