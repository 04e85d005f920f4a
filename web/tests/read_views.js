// Prints, as JSON, what the page shows at each address that standard input lists: its tables, and the summary's cards.
import { readFileSync } from 'node:fs';
import { settled, withBrowser } from './browser.js';

await withBrowser(async browser => {
  const page = await browser.newPage({ viewport: { width: 2600, height: 2000 } });
  const shown = [];
  for (const address of JSON.parse(readFileSync(0, 'utf8'))) {
    await page.goto('about:blank');
    await page.goto(address);
    await settled(page);
    shown.push(
      await page.locator('.view').evaluate(view => {
        const all = (parent, selector) => [...parent.querySelectorAll(selector)];
        const parts = cell => [...cell.children].map(part => part.textContent).filter(Boolean);
        const rowsOf = table => {
          const titles = all(table, '[role=columnheader]').map(cell => cell.textContent);
          return all(table, '.rows .row').map(row => ({
            ...Object.fromEntries([...row.children].map((cell, index) => [titles[index], parts(cell)])),
            name: row.querySelector('.name').title,
            level: Number(row.ariaLevel ?? 1),
          }));
        };
        return {
          text: view.innerText,
          tables: Object.fromEntries(all(view, '.table').map(table => [table.ariaLabel, rowsOf(table)])),
          cards: Object.fromEntries(
            all(view, '.card').map(card => [card.ariaLabel, all(card, '.ranked').map(row => row.innerText)]),
          ),
        };
      }),
    );
  }
  console.log(JSON.stringify(shown));
});
