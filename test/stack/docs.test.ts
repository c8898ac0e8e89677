import { after, test } from 'node:test';
import { PAGES, SampleProject, samplesOf } from '../support/doc-samples.js';
import { startRedis } from '../support/servers/redis.js';

const samples = PAGES.flatMap(samplesOf).filter(({ needsStack }) => needsStack);
const project = new SampleProject(samples);
const redis = await startRedis();
after(async () => {
  project.remove();
  await redis.stop();
});

for (const sample of samples) test(sample.name, () => project.run(sample, { REDIS_URL: redis.url }));
