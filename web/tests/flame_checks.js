// The flame graph. Its canvas is read as a user reads it: by its colours and tooltips.
import assert from 'node:assert/strict';
import { assertDuration, check, costOf, pageFromFolded, report, sear, share } from './driver.js';

/** The main thread from `main` on, in the user's code: `main` is row 1, and what it calls is row 2. */
async function openMain(window) {
  sear('convert', '--hide-library', '--focus-subtree', 'main', '--thread', 'shop', '-o', 'main.html');
  await window.open('main.html');
}

const total = () => report('--focus-subtree', 'main', '--thread', 'shop').total;

async function rowOfFrames(window, depth, fractions, icicle) {
  const names = [];
  for (const fraction of fractions) names.push(await window.frameAt(fraction, depth, icicle));
  return names;
}

check('the flame graph orders by width, name or time, as a flame or an icicle, and inverted', async window => {
  await openMain(window);
  assert.deepEqual(await rowOfFrames(window, 2, [0.05, 0.8, 0.95]), ['checkout', 'browse', 'refund']);
  await window.click('By name');
  assert.deepEqual(await rowOfFrames(window, 2, [0.05, 0.5, 0.95]), ['browse', 'checkout', 'refund']);
  await window.click('Icicle');
  assert.equal(await window.frameAt(0.5, 2, true), 'checkout');
  assert.equal(await window.frameAt(0.5, 2), undefined);

  // How long each call lasts depends on the machine's load, but their order does not.
  await window.click('Time order');
  await window.page.locator('.graph').focus();
  await window.press('ArrowDown', 'ArrowDown', 'ArrowDown');
  await window.type('/');
  await window.type('/^(refund|checkout|browse)$/');
  await window.after(window.page.mouse.click(...(await window.flamePoint(0.5, 0, true))));
  await window.click('Next match');
  assert.equal(await window.selectedFrame(), 'refund');
  await window.click('Previous match');
  assert.equal(await window.selectedFrame(), 'browse');

  await window.click('Widest first');
  await window.click('Inverted');
  assert.deepEqual([await window.frameAt(0.1, 1, true), await window.frameAt(0.1, 2, true)], ['add_tax', 'checkout']);
  assert.match(await window.command(), /--invert$/);
});

check('the tooltip gives the name, module, line, value and shares', async window => {
  await openMain(window);
  assert.equal(await window.frameAt(0.1, 3), 'add_tax');
  const value = costOf('add_tax', '--focus-subtree', 'checkout').total;
  const [shown, ...shares] = await window.page.locator('.tooltip dd').allTextContents();
  assertDuration(shown, value);
  assert.deepEqual(shares, [share(value, costOf('checkout').total), share(value, total())]);
  assert.match(await window.text('.tooltip'), /shop · Your code\s+\/.*shop\.cpp:\d+/);
});

check('colours tell user code, libraries, kernel, JIT and inlined calls apart', async window => {
  const frames = [
    'ffffffff81000010 in_kernel ([kernel.kallsyms])',
    '7f0000002000 in_jit (/tmp/perf-1.map)',
    '7f0000001000 in_library (/usr/lib/libc.so.6)',
    '401000 in_line (inlined)',
    '401000 main (/home/me/program)',
  ];
  await window.open(pageFromFolded('kinds', ['program 1 1.0: 1 cycles:', ...frames.map(frame => `\t${frame}`), '']));
  const colors = [];
  for (let depth = 1; depth <= 5; depth++) colors.push(await window.colorAt(0.9, depth));
  assert.deepEqual([await window.frameAt(0.9, 2), await window.frameAt(0.9, 5)], ['in_line', 'in_kernel']);

  // With red and green as one, as the commonest colour blindness has them.
  const seen = colors.map(([red, green, blue]) => [0.33 * red + 0.67 * green, blue]);
  for (const [index, a] of seen.entries()) {
    for (const b of seen.slice(index + 1)) assert.ok(Math.hypot(a[0] - b[0], a[1] - b[1]) > 25, `${a} and ${b}`);
  }
});

check('zooming by double click, buttons, wheel and keys, and 1:1', async window => {
  await openMain(window);
  const { mouse, keyboard } = window.page;
  await window.after(mouse.dblclick(...(await window.flamePoint(0.95, 2))));
  assert.deepEqual(await rowOfFrames(window, 2, [0.02, 0.98]), ['refund', 'refund']);
  await window.click('Zoom out');
  assert.equal(await window.frameAt(0.1, 2), 'browse');
  await window.click('Zoom in');
  assert.equal(await window.frameAt(0.4, 2), 'refund');
  await window.click('1:1');
  assert.equal(await window.frameAt(0.02, 2), 'checkout');

  await keyboard.down('Control');
  for (let turn = 0; turn < 2; turn++) await window.after(mouse.wheel(0, -100));
  await keyboard.up('Control');
  assert.equal(await window.frameAt(0.98, 2), 'checkout');
  await mouse.down();
  await mouse.move(...(await window.flamePoint(0.02, 2)), { steps: 2 });
  await window.after(mouse.up());
  assert.equal(await window.frameAt(0.9, 2), 'browse');

  await window.press('0', 'ArrowUp', 'ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowUp', 'ArrowUp', 'ArrowRight');
  assert.equal(await window.selectedFrame(), 'browse');
  assert.equal(await window.text('.tooltip h4'), 'browse');
  await window.press('Enter');
  assert.equal(await window.frameAt(0.02, 2), 'browse');
});

check('typing searches, with the matched share, next and previous, in the graph or a subtree', async window => {
  await openMain(window);
  const plain = await window.colorAt(0.3, 2);
  await window.type('ADD_t');
  assert.match(await window.text('.search output'), new RegExp(`^${share(costOf('add_tax').total, total())}`));
  const [matched, faded] = [await window.colorAt(0.3, 3), await window.colorAt(0.3, 2)];
  assert.ok(matched[0] - matched[2] > 100 && plain[0] - plain[2] > 100 && Math.abs(faded[0] - faded[2]) < 10);

  const callers = [];
  for (const key of ['Enter', 'Enter', 'Enter', 'Shift+Enter']) {
    await window.page.getByRole('searchbox').focus();
    await window.press(key, 'ArrowDown', '.');
    await window.click('Copy Stack up to Frame', 'menuitem');
    callers.push((await window.clipboard()).split('\n')[1]);
  }
  assert.deepEqual(callers, ['checkout', 'refund', 'checkout', 'refund']);

  await window.after(window.page.mouse.click(...(await window.flamePoint(0.1, 2)), { button: 'right' }));
  await window.click('Search in Subtree', 'menuitem');
  const within = share(costOf('add_tax', '--focus-subtree', 'checkout').total, costOf('checkout').total);
  assert.match(await window.text('.search output'), new RegExp(`^${within}`));
  assert.deepEqual(await window.colorAt(0.95, 3), faded);

  await window.type('/(/');
  assert.equal(await window.text('.search output'), 'Bad regex');
});

check('a search finds a frame too narrow to draw, 10,000 calls deep', async window => {
  const tower = Array.from({ length: 10_000 }, (_, depth) => `level${depth}`).join(';');
  await window.open(pageFromFolded('deep', [`${tower};needle 1`, 'wide 1000000']));
  await window.type('needle');
  await window.press('Enter');
  assert.equal(await window.selectedFrame(), 'needle');
  assert.ok((await window.page.locator('.graph').evaluate(graph => -graph.scrollTop)) > 9900 * 20);
  await window.press('Escape', '3');
  assert.equal((await window.selectedRow('Call tree')).level, 10_001);
});

check('a call that a negative value has narrowed keeps its own value in the tooltip', async window => {
  await window.open(pageFromFolded('signed', ['main;grew 6', 'main;also 2', 'main;fell -5', 'other 7']));
  assert.equal(await window.frameAt(0.8, 2), 'grew');
  assert.deepEqual(await window.page.locator('.tooltip dd').allTextContents(), ['6', '200.0%', '60.0%']);
});
