// Figures in messages and reports.

export const whole = (count: number): string => Math.round(count).toLocaleString('en-US');

export const counted = (count: number, noun: string): string => `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;
