import { main } from './program.js';

declare function test(name: string, body: () => Promise<void>, timeoutMs: number): void;

test('the program', async () => console.log(await main()), 120_000);
