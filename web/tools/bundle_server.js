// Usage: bundle_server.js MODULES_FOLDER OUT.html
// Makes the server's page, whose setup src/http/server/api/pages.c fills in.
import { writeFileSync } from 'node:fs';
import { bundle, hash, licenses, pageStart } from './page.js';

const [script, style] = ['server/main.tsx', 'server/server.css'].map(bundle);
const policy = [
  "default-src 'none'",
  `script-src ${hash(script)}`,
  `style-src ${hash(style)}`,
  "connect-src 'self'",
  'img-src data:',
  "base-uri 'none'",
  "form-action 'none'",
];

writeFileSync(
  process.argv[3],
  `${pageStart(policy, style)}<noscript>These pages need JavaScript.</noscript>
<div id="window" aria-busy="false"></div>
<script id="setup" type="application/json">@SETUP@</script>
<script>${script}</script>
${licenses}
`,
);
