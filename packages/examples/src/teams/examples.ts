import * as article from './article.js';
import * as cascade from './cascade.js';
import * as deadlock from './deadlock.js';
import * as highStakes from './high-stakes.js';
import * as perspectives from './perspectives.js';
import * as research from './research.js';
import * as software from './software.js';

export interface Example {
  readonly input: string;
  readonly team: (input: string) => Promise<unknown>;
}

export const EXAMPLES: ReadonlyMap<string, Example> = new Map(
  Object.entries({ article, software, perspectives, research, 'high-stakes': highStakes, deadlock, cascade }),
);
