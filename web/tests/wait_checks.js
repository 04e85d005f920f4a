// Findings, waits, locks and the heap, on the recording of programs/bank.cpp.
import assert from 'node:assert/strict';
import { assertDuration, check, costOf, report } from './driver.js';

const bank = (...words) => report('bank.sear', ...words);

/** The red, green and blue along the middle of a track. */
const colorsOf = track =>
  track.locator('canvas').evaluate(canvas => {
    const { data } = canvas.getContext('2d').getImageData(0, canvas.height / 2, canvas.width, 1);
    return Array.from({ length: canvas.width }, (_, x) => data.slice(4 * x, 4 * x + 3).join());
  });

check('the summary has the findings of sear report, and each leads to its line', async window => {
  await window.open('bank.html');
  const { findings } = bank('--merge-threads');
  await window.after(window.page.getByRole('button', { name: `${findings.length} finding` }).click());
  if (findings.length > 4) await window.click(`Show ${findings.length - 4} more`);
  const shown = await window.page.locator('.finding').allTextContents();
  assert.equal(shown.length, findings.length);
  for (const [index, { text, advice, next }] of findings.entries())
    for (const part of [...text.split('. '), advice.replaceAll('`', ''), next])
      assert.ok(shown[index].includes(part), part);

  assert.match(await window.text('[aria-label=Waiting]'), /deposit\s+lock/);
  assert.match(await window.text('[aria-label=Idle]'), /main\s+bank, join/);
  assert.doesNotMatch(await window.text('[aria-label=Waiting]'), /join/);
  await window.after(window.page.locator('.finding', { hasText: 'ledger_lock' }).locator('.location').click());
  assert.match((await window.selectedRow('Source')).Source, /waits for the ledger/);
  assert.match(await window.command(), /^sear annotate deposit .*--metric wait/);
});

check("a thread's track shows what it waited for", async window => {
  await window.open('bank.html');
  const [teller, closer] = [await colorsOf(window.track('teller')), await colorsOf(window.track('closer'))];
  const [lock, sleep] = await Promise.all(
    ['lock', 'sleep'].map(async state => {
      const dot = window.page.locator(`[aria-label="Thread states"] .state-${state}`);
      return (await dot.evaluate(dot => getComputedStyle(dot).backgroundColor)).match(/\d+/g).join();
    }),
  );
  const meanwhile = teller.flatMap((color, x) => (color === lock && closer[x] === sleep ? [x] : []));
  assert.ok(meanwhile.length > 10 && !closer.includes(lock) && !teller.includes(sleep));
  assert.match(await window.trackAt('teller', meanwhile[meanwhile.length >> 1] / teller.length), /Lock 100%/);
});

check('the wall-clock graph tells waiting from running, and leaves out idle waits until asked', async window => {
  await window.open('bank.html');
  await window.chooseMetric('wall');
  const busy = ['--where', 'idle=no'];
  assertDuration(await window.text('.totals'), bank('--metric', 'cpu').total + bank('--metric', 'wait', ...busy).total);
  await window.type('/');
  await window.type('deposit');
  await window.press('Enter', 'Escape', 'ArrowUp', 'ArrowDown');
  const [wall, cpu, wait] = await window.page.locator('.tooltip dd').allTextContents();
  assertDuration(wall, costOf('deposit', 'bank.sear', '--metric', 'wall').total);
  assertDuration(cpu, costOf('deposit', 'bank.sear', '--metric', 'cpu').total);
  assertDuration(wait, costOf('deposit', 'bank.sear', '--metric', 'wait').total);
  await window.click('Idle waits');
  assertDuration(await window.text('.totals'), bank('--metric', 'wall').total);
});

check('the locks view ranks locks, with their waiters, holders and deadlocks', async window => {
  await window.open('bank.html');
  await window.click('Locks');
  const { locks } = bank('--view', 'locks');
  const rows = await window.rows('Locks');
  assert.deepEqual(
    rows.map(row => [row.name, Number(row.Count)]),
    locks.map(lock => [lock.name, lock.count]),
  );
  const deadlock = await window.text('.deadlock');
  for (const name of ['savings_lock', 'loans_lock']) assert.ok(deadlock.includes(`in transfer for ${name}`), deadlock);

  await window.after(window.row('Locks', 'ledger_lock').click());
  const ledger = locks.find(lock => lock.name === 'ledger_lock');
  const [row, waiters] = [await window.selectedRow('Locks'), await window.rows('Waiters')];
  assertDuration(row.Wait, ledger.wait);
  assertDuration(row.Longest, ledger.max);
  assert.equal(waiters[0].name, 'deposit');
  assert.equal(waiters.filter(({ level }) => level === 2).length, ledger.waiters[0].stack.length);
  assert.match(await window.row('Holders', 'close_books').innerText(), /\(sleep\)/);

  await window.after(window.row('Holders', 'close_books').dblclick());
  assert.match((await window.selectedRow('Source')).Source, /holds the ledger/);
  await window.after(window.page.goBack());
  await window.click('Show in Flame Graph');
  assertDuration(await window.text('.totals'), ledger.wait);
});

check('the heap has a track of memory over time, and its metrics', async window => {
  await window.open('bank.html');
  const peak = `${(bank('--metric', 'peak-bytes').total / 2 ** 20).toFixed(1)} MiB`;
  assert.match(peak, /^48\./);
  assert.equal(await window.track('Heap').locator('.number').innerText(), peak);
  const filled = (await colorsOf(window.track('Heap'))).map(color => color !== '0,0,0');
  const [start, end] = [filled.indexOf(true), filled.lastIndexOf(true)].map(x => x / filled.length);
  assert.ok(start > 0 && end - start < 0.5, `48 MiB are held from ${start} to ${end} of the run`);
  assert.ok((await window.trackAt('Heap', (start + end) / 2)).startsWith(peak));

  // The peak has no times, so a range cannot apply to it.
  await window.press('F6', 'ArrowRight');
  await window.chooseMetric('peak-bytes');
  await window.press('4');
  assert.match((await window.rows('Functions')).find(row => row.name === 'print_statements').Total, /%48\.0 MiB$/);
});
