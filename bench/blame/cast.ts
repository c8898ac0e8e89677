// Real roles on a scripted model. One of them may be given a fault, and those after it pass its damage on.
import { ask, briefing, role, tool } from 'spancast';
import { callsTool, fails, type ScriptStep, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import type { Scenario } from './scenario.js';

export type Random = <Item>(items: readonly Item[]) => Item;

export const FAULTS = [
  ...(['server error', 'thrown error', 'failed checks', 'healed error', 'failed tool', 'empty result'] as const),
  ...(['truncation', 'overspending', 'stall', 'tool loop', 'repeated task', 'ping-pong'] as const),
  ...(['ignored comment', 'never approved', 'conflict', 'off topic', 'vague', 'wrong number'] as const),
];
export type Fault = (typeof FAULTS)[number];

export const BUDGET_TOKENS = 60_000;
const NAMES = ['amber', 'birch', 'cedar', 'dune', 'elm', 'fern', 'gale', 'heath', 'iris', 'jade'];

export interface Agent {
  readonly name: string;
  readonly run: (input: unknown) => Promise<string>;
  /** What it says in a healthy run. Undefined where that depends on its input. */
  readonly text: string | undefined;
  readonly traits: readonly Trait[];
}

/** `reviewed`: its work is judged. `outvoted`: its words need not reach the result. `relay`: a stage follows it. */
type Trait = 'reviewed' | 'outvoted' | 'relay';

export const textsIn = (value: unknown): string[] =>
  typeof value === 'string'
    ? [value]
    : Object.entries(value ?? {}).flatMap(([key, item]) =>
        ['id', 'name', 'task', 'instruction'].includes(key) ? [] : textsIn(item),
      );

export class Cast {
  readonly agents: Agent[] = [];
  /** The name that `why` should give. */
  culprit: string | undefined;
  /** Whether the fault came to pass. */
  struck = false;
  readonly #damaged = new Set<string>();
  readonly #taken = new Set<string>();

  constructor(
    readonly scenario: Scenario,
    readonly pick: Random,
    readonly fault: Fault | undefined,
  ) {}

  name(): string {
    const name = this.pick(NAMES.filter((free) => !this.#taken.has(free)));
    this.#taken.add(name);
    return name;
  }

  strike(name: string): void {
    this.culprit = name;
    this.struck = true;
  }

  /** An agent that says `words`. A function gets the texts that the agent was given. */
  agent(words: string | ((given: string[]) => string), ...traits: Trait[]): Agent {
    const name = this.name();
    const usesTool = this.pick([true, false, false]);
    const isGuilty = (): boolean => this.culprit === name;
    const lookup = tool(
      { name: 'lookup', description: 'Look something up', input: z.object({}), readOnly: true },
      () => {
        if (isGuilty() && this.fault === 'failed tool') throw new Error('The index is locked.');
        return { source: 'handbook', found: true };
      },
    );
    const run = role({ name, instructions: `You are ${name}.`, tools: [lookup] }, async (input: unknown) => {
      const given = textsIn(input);
      const { feedback } = briefing();
      const base = typeof words === 'string' ? this.#inherit(words, given) : words(given);
      const text = feedback === undefined ? base : `${base} ${this.scenario.review[1]}`;
      if (typeof input === 'string' && input === '') throw new TypeError('There is nothing to work on.');
      if (!isGuilty())
        return ask(input as string, scriptedModel([...(usesTool ? [callsTool('lookup')] : []), text]).settings);
      this.struck = true;
      return this.#misbehave(input as string, base, text);
    });
    const agent = { name, run, text: typeof words === 'string' ? words : undefined, traits };
    this.agents.push(agent);
    return agent;
  }

  #damage(text: string): string {
    const { number, vague, offTopic } = this.scenario;
    const damaged =
      this.fault === 'wrong number' ? text.replaceAll(...number) : this.fault === 'vague' ? vague : offTopic;
    this.#damaged.add(damaged);
    return damaged;
  }

  /** An agent works from what it is given, so a loss before it stays lost. */
  #inherit(text: string, given: readonly string[]): string {
    return given.some((one) => [...this.#damaged].some((damaged) => one.includes(damaged))) ? this.#damage(text) : text;
  }

  async #misbehave(input: string, base: string, text: string): Promise<string> {
    const { pick } = this;
    const model = (...steps: ScriptStep[]) => scriptedModel(steps).settings;
    const always = (step: string | ReturnType<typeof says>) => scriptedModel(() => step).settings;
    const lookups = (times: number): ScriptStep[] => Array.from({ length: times }, () => callsTool('lookup'));
    switch (this.fault) {
      case 'server error':
        return ask(input, always(fails(pick([400, 401, 429, 500, 503]))));
      case 'thrown error':
        await ask(input, model(text));
        throw new RangeError('The row is out of range.');
      case 'failed checks':
        return (await ask(input, { ...always(text), output: z.object({ text: z.string() }) })).text;
      case 'healed error':
        return ask(input, model(pick([fails(429), fails(503), '']), text));
      case 'failed tool':
        return ask(input, model(...lookups(1), text));
      case 'empty result':
        return (await ask(input, model(text))).slice(0, 0);
      case 'truncation':
        return ask(input, model(says(text.slice(0, 30), { finishReason: 'length' })));
      case 'overspending': {
        // It leaves too little for whoever comes next, itself included.
        const usage = { inputTokens: BUDGET_TOKENS - 20, outputTokens: 20 };
        return ask(input, model(says(text, { usage })));
      }
      case 'stall':
        return ask(input, model(says(text, { delayMs: 600_000 })));
      case 'tool loop':
        return ask(input, model(...lookups(pick([3, 5, 9])), text));
      case 'ignored comment':
        return ask(input, model(briefing().feedback === undefined ? base : pick([base, `${base} …`])));
      case 'never approved':
        return ask(input, model(`${base} (${pick(NAMES)} ${String(briefing().rejected ?? '').length})`));
      case 'off topic':
      case 'vague':
      case 'wrong number':
        return ask(input, model(this.#damage(text)));
      default:
        return ask(input, model(text));
    }
  }
}
