// What a source is known to lack, so that no answer passes a part off as the whole.
import { count, plural } from '../format.js';
import type { TraceSource } from '../read/model.js';
import { CATALOG, type RunFacts } from './catalog.js';
import { type Filter, isInTime } from './filter.js';

/** A sentence for each. Of `filter` only the time counts, since what is lacking might have passed the rest. */
export function caveatsOf(source: TraceSource, all: readonly RunFacts[], filter: Filter): string[] {
  const runs = all.filter((run) => isInTime(run, filter));
  const unsampled = runs.filter(({ sampled }) => sampled === false).length;
  const loneScores = runs.filter(({ spans }) => spans === 0).length;
  const isSample = !(CATALOG in source) && runs.some(({ sampled }) => sampled);
  return [
    isSample &&
      `${source.name} holds only a sample of the runs. Counts and costs are too low, and a run that waits may have ` +
        'been resumed. The local store and the metrics have every run.',
    unsampled > 0 &&
      `A sampler dropped ${count(unsampled)} of the runs. They count, but have no text to search and no spans of other libraries.`,
    loneScores > 0 &&
      `Left out: the scores of ${plural(loneScores, 'run')} that ${source.name} lacks, as after sampling or pruning.`,
  ].filter((caveat) => caveat !== false);
}
