// Opens each FILE in speedscope, and has it save the profile as FILE.saved.
import { speedscope, withBrowser } from './browser.js';

await withBrowser(async browser => {
  for (const file of process.argv.slice(2)) {
    const page = await browser.newPage();
    await page.goto(speedscope);
    await page.setInputFiles('input[type=file]', file);
    const download = page.waitForEvent('download');
    await page.getByText('Export').click();
    await (await download).saveAs(`${file}.saved`);
  }
});
