// Usage: time_zones.js pan PAGE | time_zones.js live COMMAND...
// Prints, as JSON, how smoothly the timeline of zones pans; or how far behind a `sear --live` command the page is.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { pathToFileURL } from 'node:url';
import { settled, withBrowser } from '../tests/browser.js';

/** Runs in the page: a wheel event in every frame, and then the time until the last answer is drawn. */
async function panAtOneZoom(zoomsFirst) {
  const canvas = document.querySelector('.zone-timeline canvas');
  const frame = () => new Promise(requestAnimationFrame);
  const wheel = init => canvas.dispatchEvent(new WheelEvent('wheel', { bubbles: true, clientX: 700, ...init }));
  const intervals = [];
  let last = await frame();
  for (let step = -zoomsFirst; step < 60; step++) {
    wheel(step < 0 ? { ctrlKey: true, deltaY: -40 } : { deltaX: step < 30 ? 40 : -40 });
    intervals.push(-last + (last = await frame()));
  }
  const start = performance.now();
  wheel({ deltaX: 2000 });
  do await frame();
  while (document.getElementById('window').ariaBusy !== 'false');
  return { intervals, answer: performance.now() - start };
}

async function pan(page, path) {
  const start = performance.now();
  await page.goto(`${pathToFileURL(path).href}#tab=active&view=zones`, { timeout: 0 });
  await page.locator('.zone-label.lane').first().waitFor({ timeout: 0 });
  const opened = performance.now() - start;
  await page.locator('.histogram button').first().waitFor({ timeout: 0 });
  await settled(page);
  const figures = { opened, complete: performance.now() - start, intervals: [], answers: [] };
  for (const zooms of [2, 6, 8, 8, 8, 8]) {
    const { intervals, answer } = await page.evaluate(panAtOneZoom, zooms);
    figures.intervals.push(...intervals);
    figures.answers.push(answer);
  }
  return figures;
}

/** The lag counts from the start of sear, and so errs on the high side. */
async function live(page, program, ...words) {
  const start = performance.now();
  const sear = spawn(program, words, { stdio: ['ignore', 'ignore', 'pipe'] });
  const ended = once(sear, 'close');
  const [line] = await once(sear.stderr, 'data');
  sear.stderr.resume();
  await page.goto(/http\S+/.exec(line)[0]);
  await page.locator('.zone-label.lane').first().waitFor();
  const lags = [];
  while (await page.locator('.badge.live').count()) {
    const [shown, unit] = (await page.locator('.elapsed').innerText()).split(' ');
    lags.push(performance.now() - start - shown * (unit === 's' ? 1000 : 1));
    await page.waitForTimeout(100);
  }
  await ended;
  return { lags };
}

const [mode, ...words] = process.argv.slice(2);
await withBrowser(async browser => {
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
  console.log(JSON.stringify(await { pan, live }[mode](page, ...words)));
});
