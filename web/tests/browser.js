// Starts the Chromium that tests and benchmarks drive.
import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export const speedscope = new URL('../node_modules/speedscope/dist/release/index.html', import.meta.url).href;

/** Gives `use` the browser in $CHROMIUM, or else the one on PATH, and closes it afterwards. */
export async function withBrowser(use) {
  const names = ['chromium', 'chromium-browser', 'google-chrome'];
  const candidates = names.flatMap(name => process.env.PATH.split(delimiter).map(folder => join(folder, name)));
  const executablePath = process.env.CHROMIUM ?? candidates.find(isExecutable);
  if (!executablePath) throw new Error('chromium is not on PATH. Install it, or name a browser in $CHROMIUM.');
  // With these, the browser itself calls no host either.
  const args = ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  const browser = await chromium.launch({ executablePath, args });
  try {
    await use(browser);
  } finally {
    await browser.close();
  }
}

/** Resolves once the viewer has drawn the answers to all its questions. */
export function settled(page) {
  return page.evaluate(async () => {
    const root = document.getElementById('window');
    const idle = () => root.ariaBusy === 'false';
    const change = () =>
      new Promise(resolve => {
        const observer = new MutationObserver(() => resolve(observer.disconnect()));
        observer.observe(root, { attributeFilter: ['aria-busy'] });
      });
    do {
      while (!idle()) await change();
      await new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
    } while (!idle());
  });
}
