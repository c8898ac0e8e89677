import { spawn } from 'node:child_process';
import { dirname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Command } from 'commander';
import { createFolder, diagnose, storeDir } from '../../../traces/src/internal.js';
import { printable } from '../printable.js';
import { removeReports, reportFile } from '../report/files.js';
import { renderReport } from '../report/page.js';
import { respond, save, warn } from './output.js';
import { loadRun, readingCommand, type SourceOptions, TRACE_ARGUMENT } from './source.js';

interface ViewOptions extends SourceOptions {
  output?: string;
  open: boolean;
}

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: 'explorer.exe' };
const REPORTS_KEPT = 10;

function openInBrowser(file: string): void {
  const opener = process.env.BROWSER || OPENERS[process.platform] || 'xdg-open';
  spawn(opener, [pathToFileURL(file).href], { detached: true, stdio: 'ignore' })
    .on('error', () => warn('No browser could be started. Open the file yourself, or set BROWSER.'))
    .unref();
}

const HELP = `
The report holds the run's prompts. By default it goes to spancast-report/ in
the store, which is private to you, ignored by git, and keeps the last ten. It
opens in BROWSER, else the system's browser, except with --json or where CI is
set.

Tab moves between its parts, the arrow keys choose and fold steps, Enter goes to
a step's texts, and / searches them. Past 16 lanes, the sequence diagram's last
lane is shared.`;

export function viewCommand(): Command {
  return readingCommand('view', 'write a run as one HTML file that needs no network, and open it')
    .argument(...TRACE_ARGUMENT)
    .option('-o, --output <file>', 'where to write it; - is standard output (default: in the local store)')
    .option('--no-open', 'do not open a browser')
    .addHelpText('after', HELP)
    .action(async (trace: string | undefined, options: ViewOptions) => {
      const run = await loadRun(trace, options);
      const page = renderReport(run, diagnose(run));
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
      if (options.open && !options.json && !process.env.CI) openInBrowser(file);
    });
}
