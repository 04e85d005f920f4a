// Usage: zoom_plain_page.js PAGE NAME
// For the page of a build without the viewer. Prints, as JSON, each frame's share of the width before and after a click
// on the frame of that name.
import { pathToFileURL } from 'node:url';
import { withBrowser } from './browser.js';

const [path, name] = process.argv.slice(2);

await withBrowser(async browser => {
  const page = await browser.newPage();
  const errors = [];
  page.on('pageerror', error => errors.push(error.message));
  page.on('console', message => errors.push(message.text()));
  await page.goto(pathToFileURL(path).href);
  const shares = () =>
    page.locator('#frames > g:not(.hidden)').evaluateAll(groups => {
      const nameOf = group => group.querySelector('title').textContent.split(' (')[0];
      const widthOf = group => group.querySelector('rect').getBBox().width;
      return Object.fromEntries(groups.map(group => [nameOf(group), widthOf(group) / widthOf(groups[0])]));
    });
  const before = await shares();
  await page.locator('#frames > g', { has: page.locator('title', { hasText: `${name} (` }) }).click();
  console.log(JSON.stringify({ note: await page.locator('p').innerText(), before, after: await shares(), errors }));
});
