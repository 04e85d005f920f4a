// What the viewer's page and the server's share. MODULES_FOLDER, which holds node_modules, is the first argument.
// These scripts keep to what Node.js 12 has.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const modulesFolder = process.argv[2];
const esbuild = createRequire(join(modulesFolder, 'package.json'))('esbuild');

export function bundle(entry) {
  const { outputFiles } = esbuild.buildSync({
    entryPoints: [fileURLToPath(new URL(`../src/${entry}`, import.meta.url))],
    absWorkingDir: modulesFolder,
    alias: { preact: 'preact' }, // from there, even if web/node_modules has it too
    bundle: true,
    loader: { '.svg': 'dataurl' },
    minify: true,
    target: ['chrome111', 'firefox113', 'safari16.4'],
    write: false,
  });
  const { text } = outputFiles[0];
  if (/<\/(script|style)|<!--/i.test(text)) throw new Error(`${entry} holds text that would end its element`);
  return text;
}

export const hash = text => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** The page up to its body's content. */
export function pageStart(policy, style) {
  const logo = readFileSync(new URL('../src/logo.svg', import.meta.url)).toString('base64');
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join('; ')}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>sear</title>
<link rel="icon" href="data:image/svg+xml;base64,${logo}">
<style>${style}</style>
<body>
`;
}

const notices = readFileSync(new URL('../../NOTICES', import.meta.url), 'utf8');
export const licenses = `<!--\n${/^=+ 1\. .*\n\n([^]*?)\n=+ 2\. /m.exec(notices)[1]}-->`;
