import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cached, debian } from './install.js';
import { HOST, type Server, startServer } from './process.js';

/** YAML text, or the same as an object. */
type Config = string | object;

const TEMPLATES = '/usr/share/prometheus/alertmanager';

/**
 * Debian's Alertmanager reads its default templates from a fixed system folder, and has no flag for another.
 * This makes a copy that reads them from its working folder, by a path of the same length.
 */
async function relocated(program: string): Promise<string> {
  const folder = await cached('alertmanager-relocated', async (target) => {
    const binary = await readFile(program, 'latin1');
    const patched = binary.replaceAll(TEMPLATES, '.'.padEnd(TEMPLATES.length, '/'));
    await writeFile(join(target, 'alertmanager'), patched, { encoding: 'latin1', mode: 0o755 });
  });
  return join(folder, 'alertmanager');
}

/** Alertmanager needs files beside it in order to serve: use `startAlertmanager`. */
export async function prometheusTools(): Promise<{ prometheus: string; promtool: string; alertmanager: string }> {
  const bin = await debian('prometheus', 'prometheus-alertmanager');
  return {
    prometheus: join(bin, 'prometheus'),
    promtool: join(bin, 'promtool'),
    alertmanager: join(bin, 'prometheus-alertmanager'),
  };
}

async function start(program: string, config: Config, files: Record<string, string>, flags: string[]): Promise<Server> {
  const { url, log, stop } = await startServer({
    program,
    files: { ...files, 'config.yml': typeof config === 'string' ? config : JSON.stringify(config) },
    args: ({ main }) => [
      '--config.file=config.yml',
      `--web.listen-address=${HOST}:${main}`,
      `--web.external-url=http://${HOST}:${main}`,
      ...flags,
    ],
    ready: '/-/ready',
  });
  return { url, log, stop };
}

/** `files` are written beside the configuration, so `rule_files` can name them. Absolute paths work too. */
export async function startPrometheus(config: Config, files: Record<string, string> = {}): Promise<Server> {
  const { prometheus } = await prometheusTools();
  return start(prometheus, config, files, ['--storage.tsdb.path=data', '--rules.alert.resend-delay=1s']);
}

export async function startAlertmanager(config: Config, files: Record<string, string> = {}): Promise<Server> {
  const { alertmanager } = await prometheusTools();
  const templates: Record<string, string> = {};
  for (const name of ['default.tmpl', 'email.tmpl']) {
    templates[name] = await readFile(join(alertmanager, '../../..', TEMPLATES, name), 'utf8');
  }
  return start(await relocated(alertmanager), config, { ...templates, ...files }, [
    '--storage.path=data',
    '--cluster.listen-address=',
  ]);
}
