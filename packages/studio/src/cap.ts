// What a fork may spend. It runs in a browser too.

export type Cap = { readonly usd: number } | { readonly tokens: number };
export type Unit = 'usd' | 'tokens';

export const unitOf = (cap: Cap): Unit => ('usd' in cap ? 'usd' : 'tokens');
export const amountOf = (cap: Cap): number => ('usd' in cap ? cap.usd : cap.tokens);
export const capOf = (amount: number, unit: Unit): Cap => (unit === 'usd' ? { usd: amount } : { tokens: amount });
