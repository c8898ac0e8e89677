/** A variable that is blank counts as not set. */
export const env = (name: string): string | undefined => process.env[name]?.trim() || undefined;
