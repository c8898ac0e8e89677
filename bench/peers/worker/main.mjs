// Does one job, a turn for each message, in the folder where one contestant is installed: main.mjs <job> <mode>
import { Socket } from 'node:net';

// Some SDKs report home or export by default. Nothing here needs a socket, so none may open.
Socket.prototype.connect = () => {
  throw new Error('A contestant tried to open a connection.');
};

async function prepare(job, mode) {
  if (job === 'import') {
    return async () => {
      const start = performance.now();
      await import(mode);
      return { value: performance.now() - start };
    };
  }
  const { JOBS } = await import('./jobs.mjs');
  const { create } = await import('./contestant.mjs');
  return JOBS[job](await create(mode), mode);
}

const turn = await prepare(...process.argv.slice(2));
process.on('message', async () => process.send(await turn()));
process.on('disconnect', () => process.exit(0));
process.send({});
