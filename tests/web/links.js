// links.js REPORT: prints the connectivity map that the hosts view shows, as JSON.
import {open, withPage} from './browser.js';

await withPage(async page => {
  await open(page, `file://${process.argv[2]}#hosts`);
  const cells = id =>
    page.$$eval(`#${id} tbody tr`, rows =>
      rows.map(row => [...row.cells].map(cell => cell.textContent)),
    );
  const odd = await page.locator('.finding').allTextContents();
  console.log(JSON.stringify({grid: await cells('transports'), links: await cells('links'), odd}));
});
