// Drives the chromium on PATH, or the one that CHROMIUM names.
import {execFileSync, spawn} from 'node:child_process';
import {once} from 'node:events';
import {createInterface} from 'node:readline';
import {chromium} from 'playwright-core';

/** Runs `work` with a new page. Fails if the page's code did, or asked for a foreign address. */
export async function withPage(work, options = {}) {
  const browser = await chromium.launch({
    executablePath:
      process.env.CHROMIUM ??
      execFileSync('sh', ['-c', 'command -v chromium'], {encoding: 'utf8'}).trim(),
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
    ],
  });
  try {
    const page = await browser.newPage({viewport: {width: 1280, height: 900}, ...options});
    const faults = [];
    page.setDefaultTimeout(60000);
    page.on('pageerror', error => faults.push(error.stack));
    page.on('request', request => {
      if (!/^(data:|file:.*\.html|http:\/\/127\.0\.0\.1:)/.test(request.url()))
        faults.push(request.url());
    });
    await work(page).finally(() => {
      if (faults.length) throw new Error(faults.join('\n'));
    });
  } finally {
    await browser.close();
  }
}

/** Runs `work` with the address of a new server. */
export async function withServer(collscope, trace, work) {
  const server = spawn(collscope, ['serve', trace], {stdio: ['ignore', 'pipe', 'inherit']});
  try {
    const lines = createInterface(server.stdout);
    const [url] = await Promise.race([once(lines, 'line'), once(lines, 'close')]);
    if (!url) throw new Error('the server did not start');
    await work(url);
  } finally {
    server.kill();
  }
}

/** Waits until the page shows what its address names. */
export const settled = page =>
  page.waitForFunction(() => {
    const main = document.querySelector('main');
    return main.dataset.shown === location.hash && main.getAttribute('aria-busy') === 'false';
  });

export async function open(page, url) {
  await page.goto(url);
  await settled(page);
}
