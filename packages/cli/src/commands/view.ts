import { dirname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Command } from 'commander';
import { printable } from '../../../sdk/src/internal.js';
import { exportRun } from '../../../studio/src/internal.js';
import { createFolder, storeDir } from '../../../traces/src/internal.js';
import { openInBrowser } from '../browser.js';
import { removeReports, reportFile } from '../reports.js';
import { respond, save } from './output.js';
import { loadRun, readingCommand, type SourceOptions, TRACE_ARGUMENT } from './source.js';

interface ViewOptions extends SourceOptions {
  output?: string;
  open: boolean;
}

const REPORTS_KEPT = 10;

const HELP = `
The report holds the run's prompts. By default it goes to spancast-report/ in
the store, which is private to you, ignored by git, and keeps the last ten. It
opens in BROWSER, else the system's browser, except with --json or where CI is
set. On the page, ? lists the keys. Past 16 lanes, the sequence diagram's last
lane is shared.`;

export function viewCommand(): Command {
  return readingCommand('view', "write the studio's page of a run as one HTML file, and open it")
    .argument(...TRACE_ARGUMENT)
    .option('-o, --output <file>', 'where to write it; - is standard output (default: in the local store)')
    .option('--no-open', 'do not open a browser')
    .addHelpText('after', HELP)
    .action(async (trace: string | undefined, options: ViewOptions) => {
      const run = await loadRun(trace, options);
      const page = exportRun(run);
      if (options.output === '-') return void process.stdout.write(page);
      const { traceId } = run.summary;
      const file = resolve(options.output ?? reportFile(storeDir(), traceId));
      if (options.output === undefined) createFolder(dirname(file));
      save(file, page, [trace, options.from]);
      if (options.output === undefined) removeReports(storeDir(), REPORTS_KEPT);
      respond(
        options,
        () => ({ traceId, file }),
        () => [`The report of trace ${traceId} is in ${printable(file)}`],
      );
      openInBrowser(pathToFileURL(file).href, options);
    });
}
