import { type Command, InvalidArgumentError } from 'commander';
import { oneLine, printable, toEvaluation } from '../../../sdk/src/internal.js';
import {
  addToStore,
  buildRun,
  isServer,
  isStore,
  loadUnlessGone,
  parseScore,
  safeSpan,
  scoreSpan,
} from '../../../traces/src/internal.js';
import { checkEndpoint, send } from './endpoint.js';
import { respond } from './output.js';
import { loadAnyTrace, readingCommand, type SourceOptions, sourceFor } from './source.js';

interface ScoreOptions extends SourceOptions {
  comment?: string;
  endpoint?: string;
  content?: boolean;
}

function parseValue(text: string): number | boolean {
  const value = parseScore(text);
  if (value === undefined || Number(value) < 0)
    throw new InvalidArgumentError('Give a number from 0 up, true or false.');
  return value;
}

const HELP = `
Higher is better. The score replaces the run's earlier ones of its name.

It is written to the local store. For a run in a backend, give --endpoint, and
either the whole id or --from. With a URL in --from, the default endpoint is
OTEL_EXPORTER_OTLP_ENDPOINT. Only score() in a program also counts it in the
metric spancast.scores.`;

export function scoreCommand(): Command {
  return readingCommand('score', 'score a run, as a thumbs-down does')
    .argument('<trace>', 'the start of a trace id, or "latest"')
    .argument('<name>', 'what is scored, such as helpful')
    .argument('<value>', 'a number from 0 up, true or false', parseValue)
    .option('--comment <text>', 'why')
    .option('--endpoint <url>', 'send it to this OTLP/HTTP receiver instead')
    .option('--content', 'send the comment to the endpoint too')
    .addHelpText('after', HELP)
    .action(async (id: string, name: string, value: number | boolean, options: ScoreOptions, command: Command) => {
      const { endpoint, comment, content } = options;
      const evaluation = toEvaluation('spancast score', name, value, comment);
      const source = sourceFor(id, options);
      const isSent = endpoint !== undefined || isServer(source.name);
      checkEndpoint(endpoint, command);
      if (!isSent && !isStore(source))
        command.error('error: a file is never changed. Give --endpoint, or a store in --from.');
      if (isSent && comment && !content) command.error('error: a comment is content. Add --content to send it.');

      // Not every backend can be read, so a whole id is taken on trust.
      const isTrusted = isSent && options.from === undefined && /^[0-9a-f]{32}$/i.test(id);
      const trace = isTrusted ? await loadUnlessGone(source, id) : await loadAnyTrace(id, options);
      const traceId = trace?.traceId ?? id.toLowerCase();
      const span = scoreSpan(
        traceId,
        trace && buildRun(trace).roots.find(({ kind }) => kind !== 'missing')?.span,
        evaluation,
      );
      if (!isSent) addToStore(source.name, span);
      const to = isSent
        ? ((await send([content ? span : safeSpan(span)], endpoint)) ??
          command.error('error: give --endpoint. If you did, an OTEL_* variable has turned export off.'))
        : source.name;
      respond(
        options,
        () => ({ traceId, name: evaluation.name, value: evaluation.value, to }),
        () => [`Scored trace ${traceId}: ${oneLine(evaluation.name)} ${evaluation.value}, in ${printable(to)}.`],
      );
    });
}
