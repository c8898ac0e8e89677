// One trace from the parts of a file. A large one leaves its long texts there, and reads each when it is asked for.
import { LRUCache } from 'lru-cache';
import type { Trace, TraceAttributes, TraceSpan } from './model.js';
import { MAX_WARNINGS, type Parsed } from './parse.js';
import type { Part } from './parts.js';
import { toTraces } from './traces.js';

/** A trace holds the spans of so many parts as they are, which is about 16 MB. */
const HELD_PARTS = 64;
const LONG_TEXT = 64;
const MAX_SHARED = 10_000;
const PLACE = Symbol('place');

/** Traces that are read one after the other, and the texts of one, are mostly near each other in the file. */
const recent = new LRUCache<Part, Parsed>({ max: 32, memoMethod: (part) => part() });

type Placed = TraceAttributes & { readonly [PLACE]: readonly [part: Part, index: number] };

const getters = new LRUCache<string, PropertyDescriptor>({
  max: MAX_SHARED,
  memoMethod: (key) => ({
    enumerable: true,
    get(this: Placed): unknown {
      const [part, index] = this[PLACE];
      return recent.memo(part).spans[index]?.attributes[key];
    },
  }),
});

/** The same span in less memory. `share` gives one value for all that are equal. */
function lightened(span: TraceSpan, place: Placed[typeof PLACE], share: <T>(value: T) => T): TraceSpan {
  const attributes = Object.defineProperty({}, PLACE, { value: place });
  for (const [key, value] of Object.entries(span.attributes)) {
    const isLong = typeof value === 'string' && value.length > LONG_TEXT;
    Object.defineProperty(attributes, key, isLong ? getters.memo(key) : { enumerable: true, value: share(value) });
  }
  const { traceId, parentId, name, events, links, status, service, resource, scope } = span;
  return {
    ...span,
    attributes,
    traceId: share(traceId),
    parentId: share(parentId),
    name: share(name),
    events: share(events),
    links: share(links),
    status: share(status),
    service: share(service),
    resource: share(resource),
    scope: share(scope),
  };
}

function sharer(): <T>(value: T) => T {
  const [texts, objects] = [new Map<unknown, unknown>(), new Map<unknown, unknown>()];
  return <T>(value: T): T => {
    const [known, key] = typeof value === 'object' ? [objects, JSON.stringify(value)] : [texts, value];
    if (known.size === MAX_SHARED) known.clear();
    if (!known.has(key)) known.set(key, value);
    return known.get(key) as T;
  };
}

/** `parse` is given by a source that reads its parts again and again. */
export function gather(parts: Iterable<Part>, traceId: string, parse = (part: Part) => part()): Trace | undefined {
  const all: Parsed = { spans: [], warnings: [] };
  const share = sharer();
  let count = 0;
  for (const part of parts) {
    const isHeld = count++ < HELD_PARTS;
    const { spans, warnings } = isHeld ? parse(part) : part();
    all.warnings.push(...warnings.slice(0, MAX_WARNINGS - all.warnings.length));
    for (const [index, span] of spans.entries()) {
      if (span.traceId === traceId) all.spans.push(isHeld ? span : lightened(span, [part, index], share));
    }
  }
  return toTraces(all)[0];
}

export const parseOnce = (part: Part): Parsed => recent.memo(part);
