// Usage: server.js URL ADMIN_TOKEN FLAGGED_PROFILE RECORDING
// Goes through the server's pages as a person would. tests/server/test_end_to_end.py sets the scene.
import assert from 'node:assert/strict';
import { settled, withBrowser } from './browser.js';

const [url, token, flagged, recording] = process.argv.slice(2);
let page;

const press = (name, within = page) => within.getByRole('button', { name, exact: true }).click();
const follow = name => page.getByRole('link', { name }).first().click();
const sees = (text, selector = 'body') => page.locator(selector).getByText(text).first().waitFor();

async function signIn(secret) {
  await page.getByLabel('Token').fill(secret);
  await press('Sign in');
}

async function seeTheChange() {
  await page.goto(`${url}/?service=encoder`);
  await signIn('wrong');
  await sees('unknown, or has been revoked');
  await signIn(token);
  await page.locator('.chart circle.flagged').first().waitFor();
  assert.equal(await page.getByLabel('Service').inputValue(), 'encoder');
  assert.equal(await page.evaluate(() => document.cookie), '');
  await page.locator(`tr.flagged:has([href="/profiles/${flagged}"]) .badge`).click();
  await sees('transform_block', 'tr:has(.grown)');

  await follow('Differential flame graph');
  await sees('transform_block', '#window main');
  await page.goBack();
  await follow('transform_block');
  await sees('Share of transform_block');
  await page.locator('.chart circle').first().waitFor();
}

async function viewARange() {
  await follow('Profiles');
  await page.locator('.chart circle').first().waitFor();
  const { x, y, width } = await page.locator('.plot').boundingBox();
  await page.mouse.move(x + 10, y + 50);
  await page.mouse.down();
  await page.mouse.move(x + width - 5, y + 50);
  await page.mouse.up();
  await page.waitForURL(/from=\d+&to=\d+/);
  await follow('View all merged');
  await sees('profiles merged', 'h1');
  await settled(page);
  await follow('All profiles');
}

async function dropFiles() {
  await page.locator('.listing').waitFor();
  await page.evaluate(() => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(['main;dropped 3\n'], '<i>a.folded'));
    dataTransfer.items.add(new File(['\0\0\0'], 'zeros'));
    document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }));
  });
  await sees('zeros: ', '.uploads .trouble');
  await follow('Open');
  await sees('<i>a.folded', 'h1');
  await follow('All profiles');
}

/** The caller looks at what was stored. */
async function uploadWithAndWithoutSource() {
  await follow('Upload');
  for (const service of ['plain', 'with-source']) {
    await page.getByLabel('Service').fill(service);
    if (service === 'with-source') await page.getByLabel('Keep the source').check();
    const stored = page.waitForResponse(response => response.url().includes(`service=${service}`));
    await page.locator('[type=file]').setInputFiles(recording);
    assert.equal((await stored).status(), 201);
  }
}

async function manage() {
  const dialog = page.getByRole('dialog');
  await follow('Agents');
  await sees("<img src=x>: no process is called 'no such <b>service</b>'");
  await follow('Schedules');
  await press('New schedule');
  await page.getByLabel('Name', { exact: true }).fill('a/b');
  await page.getByLabel('Target').fill('nginx');
  await dialog.getByRole('option', { name: 'prod-encoder-1' }).waitFor({ state: 'attached' });
  await press('Create');
  await sees('30m', 'tr:has-text("a/b")');
  await press('Delete a/b');
  await press('Delete', dialog);
  await page.getByText('a/b').first().waitFor({ state: 'detached' });

  await follow('Tokens');
  await press('New token');
  await page.getByLabel('Name', { exact: true }).fill('reader');
  await press('Create');
  const secret = await dialog.locator('code').textContent();
  await press('Close');
  await press('Sign out');
  await signIn(secret);
  await sees('reader (read)');
  assert.equal(await page.getByRole('link', { name: /Tokens|Upload/ }).count(), 0);
  await page.goto(`${url}/profiles/none`);
  await sees('There is no such profile');
}

await withBrowser(async browser => {
  page = await browser.newPage({ ignoreHTTPSErrors: true, viewport: { width: 1280, height: 800 } });
  const complaints = [];
  page.on('pageerror', error => complaints.push(error.message));
  page.on('console', message => message.text().includes('Content Security Policy') && complaints.push(message.text()));
  for (const step of [seeTheChange, viewARange, dropFiles, uploadWithAndWithoutSource, manage]) await step();
  assert.deepEqual(complaints, []);
});
