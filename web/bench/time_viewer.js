// The browser's part of bench/viewer.py. Prints seconds, as JSON.
//   time_viewer.js open PAGE.html           until the flame graph is on the screen
//   time_viewer.js speedscope PROFILE.js    until speedscope has read the profile, which is before it paints
//   time_viewer.js use PAGE.html            from each of some actions until its answer is on the screen
import { pathToFileURL } from 'node:url';
import { settled, speedscope, withBrowser } from '../tests/browser.js';

/** In the page: `window.shownAt` becomes the time of the first frame that has a flame graph's label. */
function watchFlameGraph() {
  const { fillText } = CanvasRenderingContext2D.prototype;
  window.shownAt = new Promise(resolve => {
    CanvasRenderingContext2D.prototype.fillText = function (...text) {
      CanvasRenderingContext2D.prototype.fillText = fillText;
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
      this.fillText(...text);
    };
  });
}

/** In the page: speedscope takes the profile's name as its title once it has imported it. */
function watchTitle() {
  window.shownAt = new Promise(resolve => {
    const check = () => document.title.endsWith(' - speedscope') && resolve(performance.now());
    new MutationObserver(check).observe(document, { childList: true, subtree: true });
  });
}

async function timeOpening(page, watch, url) {
  await page.addInitScript(watch);
  await page.goto(url, { timeout: 0 });
  return (await page.evaluate(() => window.shownAt)) / 1000;
}

/** From the action's last key or click to the first frame after the engine's last answer. */
async function timeAction(page, action) {
  await page.evaluate(() => {
    const root = document.getElementById('window');
    const stop = new AbortController();
    let actedAt;
    for (const type of ['keydown', 'click', 'dblclick'])
      addEventListener(type, event => (actedAt = event.timeStamp), { capture: true, signal: stop.signal });
    const observer = new MutationObserver(() => {
      if (root.ariaBusy === 'true') return;
      requestAnimationFrame(() => setTimeout(() => (window.took = performance.now() - actedAt)));
    });
    observer.observe(root, { attributeFilter: ['aria-busy'] });
    window.took = undefined;
    window.stopTiming = () => {
      observer.disconnect();
      stop.abort();
      return window.took;
    };
  });
  await action();
  await settled(page);
  await page.waitForFunction(() => window.took);
  return (await page.evaluate(() => window.stopTiming())) / 1000;
}

async function timeActions(page) {
  const press = async keys => {
    const times = [];
    for (const key of keys) times.push(await timeAction(page, () => page.keyboard.press(key)));
    return times;
  };
  const { x, y, width, height } = await page.locator('.flame canvas').boundingBox();
  const zoom = await press(['+', '+', '+', '-', '0']);
  zoom.push(await timeAction(page, () => page.mouse.dblclick(x + width / 50, y + height - 70)), ...(await press('0')));
  const search = await press([...'step_12', 'Enter', 'Enter']);
  await page.keyboard.press('Escape');
  await settled(page);
  const views = await press('34');
  return { zoom, search, views, rows: await page.locator('.table[aria-label=Functions] .rows .row').count() };
}

const tasks = {
  open: (page, path) => timeOpening(page, watchFlameGraph, pathToFileURL(path).href),
  speedscope: (page, path) => timeOpening(page, watchTitle, `${speedscope}#localProfilePath=${path}`),
  async use(page, path) {
    await page.goto(pathToFileURL(path).href);
    await settled(page);
    return timeActions(page);
  },
};

const [task, path] = process.argv.slice(2);
await withBrowser(async browser => {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, reducedMotion: 'reduce' });
  page.setDefaultTimeout(120_000);
  console.log(JSON.stringify(await tasks[task](page, path)));
});
