// The window around the views: threads, time, metrics, the summary, history and export.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { assertDuration, check, report, sear, share } from './driver.js';

check('the thread list has the figures of sear report, and selects threads and processes', async window => {
  await window.open();
  const { total, threads } = report();
  const [packer, auditor] = ['<b>&amp;packer', 'auditor'].map(name => threads.find(thread => thread.name === name));
  assertDuration(await window.track('All threads merged').innerText(), total);
  assertDuration(await window.track(packer.name).locator('.number').innerText(), packer.total);

  await window.after(window.track(packer.name).locator('.label').click());
  assertDuration(await window.text('.totals'), packer.total);
  assert.match(await window.command(), new RegExp(`--thread ${packer.tid}\\b`));

  const main = threads.find(thread => thread.tid === packer.pid);
  await window.after(window.page.locator('.level-2 .label', { hasText: main.name }).click({ modifiers: ['Control'] }));
  assertDuration(await window.text('.totals'), packer.total + main.total);

  await window.after(window.track(`pid ${auditor.pid}`).locator('.label').click());
  assertDuration(await window.text('.totals'), auditor.total);
  await window.after(window.track('All threads merged').locator('.label').click());
  assertDuration(await window.text('.totals'), total);
});

check('a track is drawn only where its thread ran', async window => {
  await window.open();
  const inkOf = name =>
    window
      .track(name)
      .locator('canvas')
      .evaluate(canvas => {
        const inked = x => canvas.getContext('2d').getImageData(x, 0, 1, canvas.height).data.some(Boolean);
        return [...Array(canvas.width).keys()].filter(inked);
      });
  const [packer, auditor] = [await inkOf('packer'), await inkOf('auditor')];
  // They ran one after the other, once the main thread had done its work. Neighbours may share a bar.
  assert.ok(0 < packer[0] && packer[0] < auditor[0] && packer.at(-1) < auditor.at(-1), `${packer}\n${auditor}`);
});

check('dragging on the timeline selects a range for every view', async window => {
  await window.open();
  const { x, y, width } = await window.page.locator('.track canvas').first().boundingBox();
  await window.page.mouse.move(x + 2, y + 5);
  await window.page.mouse.down();
  await window.page.mouse.move(x + width * 0.4, y + 5, { steps: 3 });
  await window.after(window.page.mouse.up());
  const [, endSeconds] = (await window.command()).match(/--time [\d.]+s-([\d.]+)s/);
  const dragged = (endSeconds * 1e9) / report().run.elapsed;
  assert.ok(Math.abs(dragged - 0.4) < 0.02, `${dragged}`);

  const { total, functions } = await window.reportOfCommand();
  assert.ok(total > 0 && total < report().total);
  assertDuration(await window.text('.totals'), total);
  await window.frameAt(0.5, 0);
  assertDuration(await window.text('.tooltip dl'), total);
  await window.press('4');
  assert.equal(await window.text('.toolbar [role=status]'), `${functions.length} functions`);

  await window.click('Zoom to the range');
  assert.ok((await window.page.locator('.range').boundingBox()).width > width - 5);
  await window.after(window.page.locator('.chip button').click());
  assert.doesNotMatch(await window.command(), /--time/);
});

check('the keyboard selects threads and time', async window => {
  await window.open();
  await window.press('F6', 'ArrowDown');
  assert.match(await window.command(), /--process/);
  await window.press('ArrowDown', 'Shift+ArrowDown');
  assert.match(await window.command(), /--thread \d+ --thread \d+/);
  await window.press('ArrowUp', 'ArrowUp', 'ArrowRight', 'ArrowRight', 'Shift+ArrowRight');
  const [from, to] = /--time ([\d.]+)s-([\d.]+)s/
    .exec(await window.command())
    .slice(1)
    .map(Number);
  assert.ok(Math.abs(to / from - 3) < 0.2, `${from} to ${to}`);
  await window.press('Escape');
  assert.doesNotMatch(await window.command(), /--time|--process/);
});

check('the metric switch changes every figure', async window => {
  writeFileSync('calls.folded', 'main;counted 7\n');
  sear('convert', 'profile.sear', 'calls.folded', '-o', 'metrics.html');
  await window.open('metrics.html');
  assertDuration(await window.text('.totals'), report().total);
  await window.chooseMetric('samples');
  assert.match(await window.text('.totals'), /^7 samples/);
  assert.equal(await window.frameAt(0.5, 2), 'counted');
});

check('the summary gives the quality of the recording, and the hottest functions', async window => {
  await window.open();
  await window.after(window.page.locator('.badge').first().click());
  const { quality, total, summary } = report('--view', 'summary');
  const recording = await window.text('[aria-label=Recording]');
  assert.match(recording, new RegExp(`Engine\\s+${quality.engine}`));
  assert.ok(recording.includes(`${share(quality.complete, quality.complete + quality.truncated)} whole stacks`));
  const first = window.page.locator('[aria-label="In your code"] .ranked').first();
  const [{ value, line }] = summary.own_code;
  const percent = ((100 * value) / total).toFixed(0);
  assert.match(await first.innerText(), new RegExp(`^${percent}%[^]*add_tax[^]*shop.cpp\\s*:${line}`));
  await window.after(first.click());
  assert.equal((await window.selectedRow('Functions')).name, 'add_tax');
});

check('the URL holds the state, for Back and for links', async window => {
  await window.open();
  await window.click('Libraries');
  await window.press('4');
  await window.menu(window.row('Functions', 'checkout'), 'Focus on Subtree: Every call');
  await window.after(window.row('Functions', 'round_price').click());
  await window.page.waitForURL(/--focus-subtree=checkout.*function=/);
  // The page writes its URL on a timer, which a longer one of its own must follow.
  const link = await window.page.evaluate(() => new Promise(done => setTimeout(() => done(location.href), 200)));
  const command = await window.command();

  await window.after(window.page.goBack());
  assert.equal(await window.page.getByRole('tab').count(), 1);
  await window.after(window.page.goBack());
  await window.after(window.page.goBack());
  assert.equal(await window.command(), 'sear convert profile.sear -o flame.svg --merge-threads');

  await window.open('profile.html', new URL(link).hash);
  assert.equal(await window.command(), command);
  assert.equal((await window.selectedRow('Functions')).name, 'round_price');
});

check('a page made with a selection holds that part, and opens with its switches', async window => {
  const options = ['--thread', 'sho*', '--no-inline', '--focus-subtree', 'checkout'];
  sear('convert', ...options, '-o', 'selected.html');
  await window.open('selected.html');
  assertDuration(await window.text('.totals'), report(...options).total);
  assert.equal(await window.frameAt(0.5, 1), 'checkout');
  assert.doesNotMatch(await window.text('.totals'), /of all/);
  assert.equal(await window.command(), 'sear convert FILE -o flame.svg --no-inline --merge-threads');
});

check('? shows the keys', async window => {
  await window.open();
  await window.press('?');
  assert.match(await window.text('dialog'), /Expand the hot path/);
  await window.press('Escape');
  assert.equal(await window.page.locator('dialog').count(), 0);
});

check('light and dark follow the system', async window => {
  await window.open();
  const colors = async () => [
    await window.page.evaluate(() => getComputedStyle(document.body).backgroundColor),
    await window.colorAt(0.9, 0),
  ];
  const light = await colors();
  await window.after(window.page.emulateMedia({ colorScheme: 'dark' }));
  const dark = await colors();
  await window.page.emulateMedia({ colorScheme: 'light' });
  assert.deepEqual([light[0], dark[0]], ['rgb(255, 255, 255)', 'rgb(23, 24, 28)']);
  assert.ok(dark[1][0] < light[1][0] - 40, 'the canvas is drawn again');
});

check('exports are what sear convert writes', async window => {
  await window.open();
  await window.click('Libraries');
  const options = ['--merge-threads', '--hide-library'];
  assert.equal(String(await window.download('Folded Stacks')), sear('convert', ...options));
  assert.equal(String(await window.download('Flame Graph as SVG')), sear('convert', '--to', 'svg', ...options));
  writeFileSync('saved.sear', await window.download('Whole Profile (.sear)'));
  assert.deepEqual(report('saved.sear').functions, report().functions);

  const picture = await window.download('Flame Graph as PNG');
  assert.equal(picture.toString('latin1', 1, 4), 'PNG');
  await window.click('Export');
  await window.click('Copy PNG to Clipboard', 'menuitem');
  await window.page.getByText('Copied the picture').waitFor();
  const copied = await window.page.evaluate(async () => {
    const image = await createImageBitmap(await (await navigator.clipboard.read())[0].getType('image/png'));
    const context = new OffscreenCanvas(image.width, image.height).getContext('2d');
    context.drawImage(image, 0, 0);
    return [image.width, context.getImageData(image.width / 2, image.height - 50, 1, 1).data[0]];
  });
  assert.equal(copied[0], picture.readUInt32BE(16));
  assert.ok(copied[1] < 240, 'the root is drawn');
});
