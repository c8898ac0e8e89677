// Which model a recorded run asked where, for a replay whose code names none.
import type { Model } from '../model/model.js';
import { entryOf } from '../values/collections.js';
import { fieldsOf } from '../values/json.js';
import type { Destination, Recording } from './format.js';
import { ITEM, lastNameIn } from './paths.js';

/** Where a step went, with its model if Spancast can call that. */
export interface Home extends Destination {
  readonly model?: Model | undefined;
}

const placesAround = (path: string): string[] => [`at ${path.replace(ITEM, '')}`, `by ${lastNameIn(path)}`, 'anywhere'];

function modelsIn({ calls }: Recording): Map<string, string[]> {
  const models = new Map<string, string[]>();
  for (const { path, request, kind } of calls) {
    const { model, operation } = fieldsOf(request);
    if (kind !== 'model' || typeof model !== 'string') continue;
    for (const place of placesAround(path).slice(0, operation === 'chat' ? undefined : 1)) {
      entryOf(models, place, () => []).push(model);
    }
  }
  return models;
}

const known = new WeakMap<Recording, Map<string, string[]>>();

/** The model of the `nth` call at `path` or, for a new call, that of the nearest. */
export function recordedModel(recording: Recording, path: string, nth = 0): string | undefined {
  const models = entryOf(known, recording, () => modelsIn(recording));
  const [there, inRole, anywhere] = placesAround(path).map((place) => models.get(place));
  return there?.[nth] ?? inRole?.[0] ?? anywhere?.[0];
}
