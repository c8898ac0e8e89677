/** Shorter keys are placeholders, such as `ollama`: removing them would damage ordinary text. */
const MIN_SECRET_LENGTH = 8;

export function keepSecret(secrets: string[], key: unknown): void {
  if (typeof key === 'string' && key.length >= MIN_SECRET_LENGTH && !secrets.includes(key)) secrets.push(key);
}

export function scrub(text: string, secrets: readonly string[] | undefined): string {
  let clean = text;
  for (const secret of secrets ?? []) clean = clean.replaceAll(secret, '[api key]');
  return clean;
}
