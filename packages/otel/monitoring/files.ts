import { stringify } from 'yaml';
import { dashboard } from './dashboard.js';
import { RULES } from './rules.js';

export const DEPLOY: URL = new URL('../deploy/', import.meta.url);

/** The files in deploy/ that hold metric names, by their paths in it. */
export function generatedFiles(): Record<string, string> {
  const rules = stringify({ groups: [{ name: 'spancast', rules: RULES }] }, { lineWidth: 0 });
  return {
    'grafana/dashboards/spancast.json': `${JSON.stringify(dashboard(), undefined, 2)}\n`,
    'prometheus/spancast.rules.yml': `# Generated from Spancast's metric names. Copy it, and set the thresholds that suit you.\n${rules}`,
  };
}
