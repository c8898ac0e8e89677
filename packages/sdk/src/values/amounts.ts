// Figures in messages and reports.

export const whole = (count: number): string => Math.round(count).toLocaleString('en-US');

export const counted = (count: number, noun: string): string => `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;

export function formatAmount(value: number, unit: 'tokens' | 'usd'): string {
  if (unit === 'tokens') return `${value.toLocaleString('en-US')} tokens`;
  const digits = value >= 1 || value === 0 ? 2 : Math.min(9, 2 - Math.floor(Math.log10(value)));
  return `$${value.toLocaleString('en-US', { minimumFractionDigits: 2, maximumFractionDigits: digits })}`;
}
