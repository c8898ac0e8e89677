import { statSync } from 'node:fs';
import { Command } from 'commander';
import { printable } from '../../../sdk/src/internal.js';
import { bytes, plural, pruneStore, storeDir } from '../../../traces/src/internal.js';
import { removeReports } from '../reports.js';
import { respond } from './output.js';
import { parseDuration, parseSize } from './parse.js';

interface PruneOptions {
  from?: string;
  olderThan?: number;
  maxSize?: number;
  all?: boolean;
  dryRun?: boolean;
  json?: boolean;
}

const HELP = `
The store's reports go too, since they may hold the prompts of a removed trace.`;

export function pruneCommand(): Command {
  return new Command('prune')
    .description('remove traces from the local store, the oldest first')
    .option('--older-than <age>', 'those last written longer ago than this, such as 7d', parseDuration)
    .option('--max-size <size>', 'until the store is no larger than this, such as 100MB', parseSize)
    .option('--all', 'every trace')
    .option('--dry-run', 'count, and remove nothing')
    .option('--from <folder>', 'the store (default: SPANCAST_DIR, else .spancast)')
    .option('--json', 'print JSON')
    .addHelpText('after', HELP)
    .action(async (options: PruneOptions, command: Command) => {
      const { from, olderThan, maxSize, all, dryRun = false } = options;
      if (olderThan === undefined && maxSize === undefined && !all) {
        command.error('error: say what to remove, with --older-than, --max-size or --all.');
      }
      if (from !== undefined && !statSync(from, { throwIfNoEntry: false })?.isDirectory()) {
        command.error("error: --from must be a store's folder. Only a local store can be pruned.");
      }
      const dir = storeDir(from);
      const pruned = await pruneStore({ dir, olderThanMs: olderThan, maxBytes: maxSize, all, dryRun });
      const { removed, freedBytes, kept, keptBytes } = pruned;
      // They may hold the prompts of a trace that was just removed.
      if (!dryRun && (removed > 0 || all)) removeReports(dir);
      respond(
        options,
        () => ({ ...pruned, dryRun }),
        () => [
          `${dryRun ? 'Would remove' : 'Removed'} ${plural(removed, 'trace')} (${bytes(freedBytes)}) from ` +
            `${printable(dir)}, leaving ${plural(kept, 'trace')} (${bytes(keptBytes)}).`,
        ],
      );
    });
}
