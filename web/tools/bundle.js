// Usage: bundle.js MODULES_FOLDER ENGINE.wasm OUT.html
// Makes the page up to its data, which src/render/page/html_page_native.c adds. MODULES_FOLDER holds node_modules.
import { readFileSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { bundle, hash, licenses, pageStart } from './page.js';

const [enginePath, outPath] = process.argv.slice(3);

const entries = ['unpack.ts', 'main.tsx', 'engine/worker.ts', 'style/index.css'];
const [unpacker, script, worker, style] = entries.map(bundle);
const pack = content => gzipSync(content, { level: 9 }).toString('base64');
const policy = [
  "default-src 'none'",
  `script-src ${hash(unpacker)} ${hash(script)} 'wasm-unsafe-eval'`,
  `style-src ${hash(style)}`,
  "connect-src 'none'", // a page that follows a recording gets 'self' here
  'worker-src blob:',
  'img-src data:',
  "base-uri 'none'",
  "form-action 'none'",
];

writeFileSync(
  outPath,
  `${pageStart(policy, style)}<div id="opening">
<p>Opening the profile…</p><p>If this stays, the file is incomplete, or JavaScript is off.</p></div>
<div id="window" aria-busy="true"></div>
<script id="setup" type="application/json">@SETUP@</script>
<script id="engine" type="text/plain">${pack(readFileSync(enginePath))}</script>
<script id="worker" type="text/plain">${worker}</script>
<script id="main" type="text/plain">${pack(script)}</script>
<script>${unpacker}</script>
${licenses}
`,
);
