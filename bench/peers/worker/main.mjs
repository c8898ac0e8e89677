// Does one job in a fresh process, in the folder where one contestant is installed: main.mjs <job> [mode]
import { Socket } from 'node:net';

// Some SDKs report home or export by default. Nothing here needs a socket, so none may open.
Socket.prototype.connect = () => {
  throw new Error('A contestant tried to open a connection.');
};

async function measure(job, mode) {
  if (job === 'import') {
    const start = performance.now();
    await import(mode);
    return { value: performance.now() - start };
  }
  const { JOBS } = await import('./jobs.mjs');
  const { create } = await import('./contestant.mjs');
  return JOBS[job](await create(mode));
}

const result = await measure(...process.argv.slice(2));
process.stdout.write(`\n${JSON.stringify(result)}\n`, () => process.exit(0));
