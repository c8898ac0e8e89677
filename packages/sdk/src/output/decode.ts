// Undoes what the wire did to a value: dates travel as strings, and null stands for a field that is left out.

import { entryOf } from '../values/collections.js';
import { isFields, isTooDeep, parseJson } from '../values/json.js';
import { MAX_DEPTH } from '../values/loose-json.js';
import { admits, type Node, type Shape, someBranch, takesNull, typesOf } from './shape.js';

interface Decoded {
  readonly value: unknown;
  /** How badly the value fits. A union takes its best branch, and the first among equals. */
  readonly misfit: number;
}

const MISFIT = { droppedNull: 1, unknownKey: 1e3, wrongValue: 1e6, wrongConstant: 1e9, wrongShape: 1e12 };

const ISO_DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i;

/** A time with no zone is UTC, so that the result does not depend on the machine. */
function toDate(text: string): Date | undefined {
  const [, day, time = '00:00', zone = 'Z'] = ISO_DATE.exec(text) ?? [];
  const date = new Date(`${day}T${time}${zone}`);
  // `Date` takes 30 February for a day in March.
  return day && !Number.isNaN(date.getTime()) && new Date(day).toISOString().startsWith(day) ? date : undefined;
}

/**
 * - `unquoting`: a string is read as JSON where the schema takes no string.
 * - `unfinished`: what does not fit yet is left out, such as half the name of a choice.
 */
export type Manner = 'unquoting' | 'unfinished';

const takesText = (node: Node): boolean =>
  ('const' in node ? [node.const] : node.enum)?.some((value) => typeof value === 'string') ??
  (typesOf(node).length === 0 || typesOf(node).includes('string'));

class Decoder {
  /** Without it, nested unions would take time exponential in their depth. */
  readonly #chosen = new Map<Node, Map<unknown, Decoded>>();

  constructor(
    private readonly shape: Shape,
    private readonly manner: Manner | undefined,
  ) {}

  /** A value with all that the schema allows in its place. */
  field(value: unknown, node: Node): Decoded {
    const isQuoted =
      this.manner === 'unquoting' && typeof value === 'string' && !someBranch(node, this.shape, takesText);
    const read = isQuoted ? parseJson(value) : undefined;
    return this.decode(read === undefined || isTooDeep(read, MAX_DEPTH) ? value : read, node);
  }

  #unfit(value: unknown, misfit: number): Decoded {
    return { value: this.manner === 'unfinished' ? undefined : value, misfit };
  }

  decode(value: unknown, node: Node): Decoded {
    if (node.$ref || node.anyOf || node.allOf) return this.#once(value, node);
    if (this.shape.dates.has(node)) {
      const date = typeof value === 'string' ? toDate(value) : undefined;
      return date ? { value: date, misfit: 0 } : this.#unfit(value, MISFIT.wrongValue);
    }
    if (!admits(node, value)) {
      if (typeof value === 'object' && value !== null) return this.#unfit(value, MISFIT.wrongShape);
      return this.#unfit(value, 'const' in node ? MISFIT.wrongConstant : MISFIT.wrongValue);
    }
    if (Array.isArray(value)) return this.#list(value, node);
    return isFields(value) && !(value instanceof Date) ? this.#object(value, node) : { value, misfit: 0 };
  }

  #once(value: unknown, node: Node): Decoded {
    const known = entryOf(this.#chosen, node, () => new Map());
    let decoded = known.get(value);
    if (decoded) return decoded;
    // A schema that is only a reference to itself ends here.
    known.set(value, { value, misfit: MISFIT.wrongShape });
    decoded = this.#composite(value, node);
    known.set(value, decoded);
    return decoded;
  }

  #composite(value: unknown, { $ref, anyOf, allOf = [], ...own }: Node): Decoded {
    let best: Decoded | undefined;
    for (const branch of anyOf ?? []) {
      const decoded = this.decode(value, branch);
      if (!best || decoded.misfit < best.misfit) best = decoded;
      if (best.misfit === 0) break;
    }
    const parts = [...($ref ? [this.shape.defs.get($ref) ?? {}] : []), ...allOf, ...(own.properties ? [own] : [])];
    return parts.reduce<Decoded>((before, part) => {
      const after = this.decode(before.value, part);
      return { value: after.value, misfit: before.misfit + after.misfit };
    }, best ?? { value, misfit: 0 });
  }

  #list(list: readonly unknown[], { prefixItems = [], items, minItems = 0, maxItems = Infinity }: Node): Decoded {
    let misfit = list.length < Number(minItems) || list.length > Number(maxItems) ? MISFIT.wrongValue : 0;
    const value = list.map((item, index) => {
      const node = prefixItems[index] ?? items;
      if (!node) return item;
      const decoded = this.field(item, node);
      misfit += decoded.misfit;
      return decoded.value;
    });
    return { value: value.filter((item) => item !== undefined), misfit };
  }

  #object(object: Record<string, unknown>, { properties, required = [], additionalProperties }: Node): Decoded {
    let misfit = required.filter((key) => !Object.hasOwn(object, key)).length * MISFIT.wrongValue;
    const entries: [string, unknown][] = [];
    for (const [key, item] of Object.entries(object)) {
      const field = properties && Object.hasOwn(properties, key) ? properties[key] : undefined;
      if (field && item === null && !required.includes(key) && !takesNull(field, this.shape)) {
        misfit += MISFIT.droppedNull;
        continue;
      }
      const node = field ?? (isFields(additionalProperties) ? additionalProperties : undefined);
      const decoded = node ? this.field(item, node) : { value: item, misfit: properties ? MISFIT.unknownKey : 0 };
      misfit += decoded.misfit;
      if (decoded.value !== undefined) entries.push([key, decoded.value]);
    }
    return { value: Object.fromEntries(entries), misfit };
  }
}

export function decode(value: unknown, shape: Shape, manner?: Manner): unknown {
  const isAsSent = !manner && shape.dates.size === 0 && !shape.hasOptional;
  return isAsSent ? value : new Decoder(shape, manner).field(value, shape.root).value;
}
