export function schemaInstruction(json: string, hasTools: boolean): string {
  const lead = hasTools ? 'When you need no more tools, answer' : 'Answer';
  return `${lead} with one JSON object and nothing else. It must match this JSON Schema:\n${json}`;
}

/** A field's description, with the keywords that strict mode cannot enforce: the model is still told of them. */
export function describedWith(description: string | undefined, keywords: readonly [string, unknown][]): string {
  const notes = keywords.map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  return `${description ?? ''} (${notes.join(', ')})`.trimStart();
}
