// A report whose every citation is checked, by code, against what the search tool really returned.
import { Agent, ask, pipeline, Role, retention, roles, Tool } from 'spancast';
import { z } from 'zod';

interface Source {
  readonly id: string;
  readonly text: string;
}

// A made-up town, so that no model can know the answer without searching.
const LIBRARY: readonly Source[] = [
  { id: 'S1', text: 'The Larkmouth tram carried 4 million riders last year.' },
  { id: 'S2', text: 'The Larkmouth tram cut car traffic in the centre by 12 percent.' },
  { id: 'S3', text: 'The harbour ferry runs every 20 minutes.' },
];

const Report = z.object({
  findings: z
    .array(z.object({ source: z.string(), quote: z.string().min(10) }))
    .min(1)
    .max(2),
  conclusion: z.string(),
});
type Report = z.infer<typeof Report>;

function citationProblems({ findings }: Report, sources: readonly Source[]): string[] {
  return findings.flatMap(({ source, quote }) => {
    const cited = sources.find(({ id }) => id === source);
    if (!cited) return [`"${source}" is no source. Cite one of: ${sources.map(({ id }) => id).join(', ')}.`];
    return cited.text.includes(quote) ? [] : [`${source} does not say "${quote}". Quote it word for word.`];
  });
}

@Agent({ name: 'research' })
class Research {
  @Tool({ description: 'Search the library', input: z.object({ query: z.string() }), readOnly: true })
  search({ query }: { query: string }): Source[] {
    return LIBRARY.filter(({ text }) => retention(query, text).keptTerms.length > 0);
  }

  /** Hands on what the tool returned, and not the model's account of it. */
  @Role({
    instructions: 'Search the library for the question. Then say in one sentence what you found.',
    tools: ['search'],
  })
  async gather(question: string): Promise<Source[]> {
    let found: Source[] = [];
    await ask(question, {
      check: (_reply, { toolResults }) => {
        found = [...new Set(toolResults.flatMap(({ result }) => result as Source[]))];
        return found.length > 0 ? [] : ['No source was found yet. Call search with the main words of the question.'];
      },
    });
    return found;
  }

  @Role("Answer the request from the sources. For each finding, give the source's id and quote its text exactly.")
  report(sources: Source[]): Promise<Report> {
    return ask(sources, { output: Report, check: (report) => citationProblems(report, sources) });
  }
}

const { gather, report } = roles(new Research());

export const input = 'What has the Larkmouth tram achieved?';

export const team = pipeline([gather, report], { name: 'research' });
