// Runs the viewer's tests in one browser. $VIEWER_TESTS picks some by a regular expression.
import assert from 'node:assert/strict';
import test from 'node:test';
import { withBrowser } from './browser.js';
import { checks, sear, Window } from './driver.js';
import './shell_checks.js';
import './flame_checks.js';
import './table_checks.js';
import './action_checks.js';
import './wait_checks.js';
import './diff_checks.js';
import './safety_checks.js';
import './svg_checks.js';
import './zone_checks.js';
import './call_checks.js';

sear('convert', 'profile.sear', '-o', 'profile.html');
sear('convert', 'bank.sear', '-o', 'bank.html');
await withBrowser(async browser => {
  const context = await browser.newContext({
    viewport: { width: 1280, height: 900 },
    reducedMotion: 'reduce',
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  const page = await context.newPage();
  page.setDefaultTimeout(Number(process.env.VIEWER_TIMEOUT_MS ?? 60_000));
  const faults = [];
  page.on('pageerror', error => faults.push(error.stack));
  page.on('console', message => message.type() === 'error' && faults.push(message.text()));
  context.on('request', request => {
    if (!request.isNavigationRequest() && !/^(blob|data):/.test(request.url())) faults.push(request.url());
  });

  for (const { name, run } of checks.filter(({ name }) => new RegExp(process.env.VIEWER_TESTS ?? '').test(name))) {
    await test(name, { timeout: 120_000 }, async () => {
      faults.length = 0;
      await run(new Window(page), faults);
      assert.deepEqual(faults, [], 'the page threw, logged an error or made a request');
    });
  }
});
