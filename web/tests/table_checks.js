// The call tree, the function list, and source and assembly.
import assert from 'node:assert/strict';
import { assertDuration, check, costOf, pageFromFolded, report, share } from './driver.js';

const tree = 'Call tree';

check('the call tree gives total, self and samples, as a share of the total or of the parent', async window => {
  await window.open();
  await window.press('3');
  const find = async name => (await window.rows(tree)).find(row => row.name === name);
  const checkout = costOf('checkout');
  assertDuration((await find('checkout')).Total, checkout.total);
  assert.equal((await find('checkout')).Samples, String(report('--focus-call', 'checkout').samples));
  assert.ok((await find('checkout')).Total.startsWith(share(checkout.total, report().total)));
  assertDuration((await find('add_tax')).Self, costOf('add_tax', '--focus-subtree', 'checkout').self);
  assert.match((await find('round_price')).Function, /inlined$/);
  assert.equal((await find('checkout')).Parent, `${((100 * checkout.total) / costOf('main').total).toFixed(0)}%`);

  await window.click('Bottom-up');
  await window.click('Collapse all');
  await window.table(tree).focus();
  await window.press('ArrowDown', 'ArrowRight');
  const rows = await window.rows(tree);
  assert.deepEqual(
    rows.slice(0, 3).map(row => [row.name, row.level]),
    [
      ['add_tax', 1],
      ['checkout', 2],
      ['refund', 2],
    ],
  );
  assertDuration(rows[0].Total, costOf('add_tax').self);
});

check('the hot path expands, and the keys walk the tree', async window => {
  await window.open();
  await window.press('3');
  await window.click('Collapse all');
  assert.ok((await window.rows(tree)).every(row => row.level === 1));
  await window.click('Expand hot path');
  assert.equal((await window.selectedRow(tree)).name, 'add_tax');
  await window.press('ArrowLeft');
  assert.equal((await window.selectedRow(tree)).name, 'checkout');
  await window.press('ArrowLeft');
  assert.ok(!(await window.names(tree)).includes('round_price'));
  await window.press('*');
  assert.equal((await window.selectedRow(tree)).name, 'add_tax');
});

check('collapsed recursion is marked, and unfolds in a tab of its own', async window => {
  await window.open();
  await window.press('3');
  await window.click('Recursion');
  const mark = window.row(tree, 'browse').locator('.recursion');
  assert.equal(await mark.innerText(), '3 stacks');
  await window.after(mark.click());
  assert.equal(await window.page.getByRole('tab').count(), 2);
  assert.doesNotMatch(await window.command(), /collapse-recursion/);
  const levels = (await window.rows(tree)).filter(row => row.name === 'browse').map(row => row.level);
  assert.deepEqual(levels, [1, 2, 3, 4]);
});

check('the function list matches sear report, sorts and filters', async window => {
  await window.open();
  await window.press('4');
  await window.click('Full names');
  for (const sort of ['total', 'self', 'name']) {
    if (sort !== 'total') await window.click(sort === 'self' ? 'Self' : 'Function');
    const { functions, total } = report('--sort', sort);
    const rows = (await window.rows('Functions')).slice(0, 15);
    assert.deepEqual(
      rows.map(row => row.name),
      functions.slice(0, 15).map(row => row.name),
    );
    for (const [index, row] of rows.entries()) {
      assertDuration(row.Total, functions[index].total);
      assert.equal(row.Module, functions[index].module);
      if (sort === 'total') assert.ok(row.Total.startsWith(share(functions[index].total, total)));
    }
  }
  await window.click('Function');
  assert.equal((await window.names('Functions'))[0], report('--sort', 'name').functions.at(-1).name);
  await window.type('pack<');
  assert.deepEqual(await window.names('Functions'), ['pack<double>', 'pack<char>']);
});

check('the selected function has back traces and merged callees', async window => {
  await window.open();
  await window.press('4');
  await window.after(window.row('Functions', 'add_tax').click());
  const callers = (await window.rows('Back Traces')).filter(row => row.level === 2);
  assert.deepEqual(
    callers.map(row => row.name),
    ['checkout', 'refund'],
  );
  assertDuration(callers[1].Total, costOf('add_tax', '--focus-subtree', 'refund').total);

  await window.after(window.row('Functions', 'checkout').click());
  const callee = (await window.rows('Merged Callees')).find(row => row.name === 'parse_prices');
  assertDuration(callee.Total, costOf('parse_prices').total);
});

check('tables are virtualized', async window => {
  const lines = Array.from({ length: 50_000 }, (_, index) => `function${index} ${index + 1}`);
  await window.open(pageFromFolded('many', lines));
  for (const [key, label] of [
    ['4', 'Functions'],
    ['3', tree],
  ]) {
    await window.press(key, 'End');
    assert.equal((await window.selectedRow(label)).name, 'function0');
    await window.press('Home');
    assert.equal((await window.selectedRow(label)).name, 'function49999');
    assert.equal(await window.table(label).getAttribute('aria-rowcount'), '50001');
    assert.ok((await window.rows(label)).length < 120);
  }
});

check('source and assembly have the cost of each line and instruction', async window => {
  await window.open();
  await window.press('5');
  assert.match(await window.command(), /^sear annotate add_tax profile.sear/);
  const line = await window.selectedRow('Source');
  assert.match(line.Source, /sink \* 0.5 \+ 1; \/\/ <\/script><img src=x onerror="window.broken=1">/);
  const [expected] = report('--view', 'lines', '--function', 'add_tax', '--sort', 'self').lines;
  assert.equal(Number(line.Line), expected.line);
  assertDuration(line.Self, expected.self);
  assert.deepEqual(await window.page.evaluate(() => [window.broken, document.images.length]), [undefined, 0]);

  const instructions = (await window.rows('Assembly')).filter(row => row.Address);
  assert.ok(instructions.some(row => /^(f?mul|f?add|fmadd)/.test(row.Assembly)));
  const sum = instructions.reduce((sum, row) => sum + (parseFloat(row.Share) || 0), 0);
  assert.ok(Math.abs(sum - 100) < 1, `the instructions have ${sum}%`);
  assert.ok((await window.selectedRow('Assembly')).Address);

  await window.after(window.page.getByLabel('Function', { exact: true }).selectOption({ label: 'round_price' }));
  assert.match((await window.selectedRow('Source')).Source, /sink \* 0.25/);
  await window.press('4');
  await window.after(window.row('Functions', 'checkout').dblclick());
  await window.press('Enter');
  assert.match(await window.command(), /annotate add_tax/);
});

check("the report's other views are in a menu, and their rows sort, filter and select", async window => {
  await window.open();
  await window.click('More views');
  await window.click('Modules', 'menuitem');
  await window.click('Module');
  assert.match(await window.command(), /--view modules --sort name/);
  await window.type('libc.');
  assert.deepEqual(await window.names('Modules'), ['libc.so.6']);
  await window.after(window.row('Modules', 'libc.so.6').dblclick());
  assertDuration(await window.text('.totals'), report('--module', 'libc.so.6').total);
});
