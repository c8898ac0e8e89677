// A library on top of Spancast. It annotates no export, so the compiler must be able to name each type by itself.
import * as cast from 'spancast';
import { Agent, ask, Retry, Role, Tool, Traced } from 'spancast';
import { remote, serve } from 'spancast/bullmq';
import { type McpClient, mcpTools } from 'spancast/mcp';
import { loadRecording, openTraces, startTelemetry, storeProcessor } from 'spancast/otel';
import { type RedisClient, redisBudgets, redisRecordings } from 'spancast/redis';
import { recordSpans, replayFixture, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';

const Ticket = z.object({ id: z.string() });

@Agent({ name: 'desk' })
export class Desk {
  @Role('You draft.')
  @Retry()
  draft(topic: string) {
    return ask(topic);
  }

  @Role('You count.')
  count(text: string) {
    return ask(text, { output: z.number() });
  }

  @Role('You speak.')
  speak(text: string) {
    return ask.stream(text);
  }

  @Tool({ description: 'Finds a ticket', input: Ticket })
  find({ id }: { id: string }) {
    return id;
  }
}

// Decorators with a house's defaults.
export const HouseAgent = (name: string) => Agent({ name });
export const HouseRole = (instructions: string) => Role({ instructions, temperature: 0 });
export const Lookup = Tool({ description: 'Finds a ticket', input: Ticket });
export const Patient = Retry({ attempts: 9 });
export const Seen = Traced();

export const desk = cast.roles(new Desk());
export const { draft, count, speak } = desk;
export const found = cast.tool({ description: 'Finds a ticket', input: Ticket }, ({ id }) => id);
export const described = cast.describe(Desk);

const members = { draft, count };
export const teams = {
  pipeline: cast.pipeline([draft, speak, count]),
  reviewed: cast.reviewed({ worker: draft, reviewer: cast.deviationReviewer() }),
  parallel: cast.parallel({ members }),
  some: cast.parallel({ members, minSuccess: 1 }),
  each: cast.each(count),
  graph: cast.graph({ a: draft, b: { needs: ['a'], run: ({ a }: { a: string }) => a.length } }),
  planned: cast.planned({ workers: members }),
  supervisor: cast.supervisor({ workers: members, handoff: cast.summarizer() }),
  debate: cast.debate({ debaters: { a: draft, b: draft } }),
  network: cast.network({ agents: { a: ({ body }: cast.Envelope<string>) => draft(body) }, start: 'a' }),
  own: cast.defineTopology('own', (topic: string, team) => team.send('draft', draft, topic)),
};

// Where the members are generic, their types cannot be worked out, and the helpers' names remain.
export const fanOut = <G extends cast.Members>(group: G) => cast.parallel({ members: group });
export const fanOutSome = <G extends cast.Members>(group: G) => cast.parallel({ members: group, minSuccess: 1 });
export const led = <G extends cast.Members>(workers: G) => cast.supervisor({ workers });
export const argued = <G extends cast.Members>(debaters: G) => cast.debate({ debaters });
export const twice = <T>(stage: cast.Member<T, T>) => cast.pipeline([stage, stage]);
export const ran = <T>(fn: () => T) => cast.run(fn);
export const streamed = <T>(fn: () => T) => cast.run.stream(fn);

export const arbiters = [cast.vote(), cast.judge()];
export const compared = () => cast.compare({ variants: { draft }, cases: ['a'], score: () => 1 });
export const budget = new cast.Budget({ name: 'plan', usd: 1, onAlert: cast.webhook('http://127.0.0.1/') });
export const status = () => budget.status();
export const current = () => [cast.currentRun(), cast.briefing()] as const;
export const approvals = (event: cast.RunEvent) => (event.type === 'approval' ? event : undefined);
export const progress = (event: cast.RunEvent) => (event.type === 'done' ? undefined : event);
export const budgets = ({ budget }: cast.Settings) => [budget ?? []].flat();
export const toolsOf = ({ tools }: cast.RoleOptions) => tools;
export const failures = ({ calls }: cast.Recording) => calls.map(({ kind, error }) => ({ kind, error }));
export const validate = (schema: cast.Schema<string>) => schema['~standard'].validate('a');

export const errorArguments = (
  base: ConstructorParameters<typeof cast.SpancastError>,
  model: ConstructorParameters<typeof cast.ModelError>,
  exhausted: ConstructorParameters<typeof cast.ExhaustedError>,
) => [base[2], model[2], exhausted[1]] as const;

export const model = scriptedModel([says('a')]);
export const answer = says('a');
export const recorder = recordSpans();
export const { ofKind } = recorder;
export const replayed = () => replayFixture('a.json', draft);

export const mcp = (client: McpClient) => mcpTools(client);

export const telemetry = startTelemetry();
export const { onEnd } = storeProcessor();
export const recording = () => loadRecording();
export const open = (...given: Parameters<typeof openTraces>) => given[1];
export const spanParts = async () =>
  (await openTraces().load()).spans.map(({ attributes, events, links }) => [attributes.a, events, links] as const);

export const stores = (redis: RedisClient) => [redisBudgets(redis), redisRecordings(redis)] as const;
export const research = remote<string, number>('research', { connection: 'redis://127.0.0.1' });
export const started = () => research.start('a');
export const serving = () => serve({ draft }, { connection: 'redis://127.0.0.1' });
