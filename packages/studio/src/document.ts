// The page as one HTML file. Its policy lets the browser run the one script and style, and load nothing.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import type { RunView } from './shapes.js';

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><rect width="24" height="24" rx="6" fill="#4f5ee3"/>\
<path d="M6.5 7.5h11M9 12h5M12 16.5h5.5" stroke="#fff" stroke-width="2.4" stroke-linecap="round"/></svg>`;

function asset(name: string): string {
  const root = dirname(createRequire(import.meta.url).resolve('spancast/package.json'));
  return readFileSync(join(root, 'dist', 'studio', name), 'utf8');
}

const hashOf = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** With a run it shows that one, and can make no request. With none it asks its server. */
export function documentOf(run?: RunView): string {
  const [script, style] = [asset('page.js'), asset('page.css')];
  const policy = [
    ...["default-src 'none'", `script-src ${hashOf(script)}`, `style-src ${hashOf(style)}`, 'img-src data:'],
    ...["base-uri 'none'", "form-action 'none'", ...(run ? [] : ["connect-src 'self'"])],
  ];
  // No text in the data can close its element.
  const data = JSON.stringify(run ?? null).replaceAll('<', '\\u003c');
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join('; ')}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Spancast</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(ICON)}">
<style>${style}</style>
</head>
<body>
<div id="studio"></div>
<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="exported">${data}</script>
<script type="module">${script}</script>
</body>
</html>
`;
}
