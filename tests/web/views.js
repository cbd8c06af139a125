// views.js COLLSCOPE TRACE REPORT: clicks through the page and the report of exchange.py's trace,
// and checks what they show against the command line's JSON.
import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {pathToFileURL} from 'node:url';
import {open, settled, withPage, withServer} from './browser.js';

const [collscope, trace, report] = process.argv.slice(2);
const NAME = '</script><img src=x>';
const UNITS = {
  '': 1,
  '%': 0.01,
  ns: 1e-9,
  µs: 1e-6,
  ms: 1e-3,
  s: 1,
  B: 1,
  KiB: 2 ** 10,
  MiB: 2 ** 20,
  GiB: 2 ** 30,
};

const query = (command, ...words) =>
  JSON.parse(execFileSync(collscope, [command, trace, ...words, '--json'], {encoding: 'utf8'}));
const series = `${query('analyze').communicators.find(comm => comm.name === NAME).id}:alltoallv`;

/** The text must be the value, rounded to the digits that it shows. */
function assertShows(shown, value, what) {
  if (value === null || shown === '–') {
    assert(shown === '–' && !value, `${what}: ${shown} for ${value}`);
  } else if (typeof value === 'string') {
    assert.equal(shown, value, what);
  } else {
    const [, number, decimals = '', unit] = shown.match(/^(-?[\d,]+(?:\.(\d+))?) ?(.*?)(?:\/s)?$/);
    const error = Math.abs(Number(number.replaceAll(',', '')) - value / UNITS[unit]);
    assert(error <= 0.501 / 10 ** decimals.length, `${what}: ${shown} for ${value}`);
  }
}

/** Every cell of the table but those in `skipped`, against the first rows. */
async function assertTable(page, id, rows, most, skipped = []) {
  const shown = await page.$$eval(`#${id} tbody tr`, lines =>
    lines.map(line => [...line.cells].map(cell => [cell.dataset.key, cell.textContent])),
  );
  assert(shown.length > 0, id);
  assert.equal(shown.length, Math.min(rows.length, most), id);
  shown.forEach((cells, i) =>
    cells
      .filter(([key]) => !skipped.includes(key))
      .forEach(([key, text]) => assertShows(text, rows[i][key], `${id}[${i}].${key}`)),
  );
}

async function assertFacts(page, facts) {
  for (const [label, value] of Object.entries(facts)) {
    assertShows(await page.textContent(`[data-fact="${label}"]`), value, label);
  }
}

/** Does something that leads to another address, and waits for that view. */
async function leave(page, action) {
  const before = await page.evaluate(() => location.hash);
  await action();
  await page.waitForFunction(hash => location.hash !== hash, before);
  await settled(page);
  assert.equal(await page.locator('img').count(), 0);
}

const follow = (page, name) =>
  leave(page, () => page.getByRole('link', {name, exact: true}).first().click());
const title = page => page.textContent('h1');
const stateOf = page => Object.fromEntries(new URLSearchParams(page.url().split('?')[1]));

/** Moves the pointer to shares of a picture's width and height. */
async function point(page, picture, x, y) {
  const box = await page.locator(`${picture} .surface`).first().boundingBox();
  await page.mouse.move(box.x + x * box.width, box.y + y * box.height);
}

const drag = (page, picture, from, to) =>
  leave(page, async () => {
    await point(page, picture, ...from);
    await page.mouse.down();
    await point(page, picture, ...to);
    await page.mouse.up();
  });

async function checkSummaries(page) {
  const run = query('analyze');
  await assertFacts(page, {Ranks: 4, Collectives: 62, Bytes: run.bytes, Duration: run.duration_s});
  await assertTable(
    page,
    'operations',
    Object.entries(run.operations).map(([op, row]) => ({op, ...row})),
    25,
  );
  await assertTable(page, 'communicators', run.communicators, 10);
  await assertTable(page, 'late', run.late_ranks, 10);
  assert.deepEqual(
    await page.locator('.finding b').allTextContents(),
    run.findings.map(finding => finding.evidence),
  );
  assert.equal(await page.locator('img').count(), 0);

  await follow(page, 'Patterns');
  const {patterns, communicators} = query('patterns');
  await assertTable(page, 'patterns', patterns, 10, ['class']);
  await assertTable(page, 'communicators', communicators, 10);
  const broadcast = patterns.find(pattern => pattern.op === 'bcast');
  await follow(page, broadcast.id);
  await assertTable(page, 'bins', broadcast.bins, 25);
  await assertTable(page, 'sends', broadcast.send_peers, 8);

  await follow(page, 'Timing');
  const times = query('timing');
  await assertTable(page, 'ranks', times.ranks, 10);
  await assertTable(page, 'imbalanced', times.imbalanced_calls, 25);
  await assertTable(page, 'percentiles', times.percentiles, 25);
  await leave(page, () => page.getByRole('button', {name: 'Rank', exact: true}).click());
  await assertTable(
    page,
    'ranks',
    times.ranks.sort((a, b) => b.rank - a.rank),
    10,
  );

  await follow(page, 'Hosts');
  await assertTable(page, 'hosts', query('hosts').hosts, 10);
  await assertTable(page, 'ranks', query('hosts').ranks, 25);
  await follow(page, 'Sites');
  await assertTable(page, 'sites', query('sites').sites, 50, ['stack']);
}

async function checkCall(page) {
  await follow(page, `${series}:7`);
  const call = query('show', `${series}:7`);
  assert.equal(await title(page), `${series}:7 on ${NAME}`);
  await assertFacts(page, {Bytes: call.bytes, Pattern: call.pattern, Duration: call.duration_s});
  await assertTable(page, 'ranks', call.ranks, 25);
  await point(page, '.matrix', 1.5 / 4, 2.5 / 4);
  assert.equal(await page.textContent('#tip'), 'rank 2 → rank 1\n5,210 bytes');
  await drag(page, '.matrix', [0.52, 0.02], [0.98, 0.48]);
  await point(page, '.matrix', 0.75, 0.75);
  assert.equal(await page.textContent('#tip'), 'rank 1 → rank 3\n130 bytes');
  await follow(page, 'Whole matrix');
  await point(page, 'figure:has-text("Received")', 1.5 / 4, 0.5);
  assert.equal(
    await page.textContent('#tip'),
    `rank 1 on ${call.ranks[1].host}\nreceived: 5.51 KiB`,
  );
}

async function checkList(page) {
  const assertList = (...words) =>
    assertTable(
      page,
      'calls',
      query('calls', ...words).calls.map(call => ({
        ...call,
        bytes: call.bytes + call.reduced_bytes,
      })),
      50,
      ['selected', 'class'],
    );
  const filter = op =>
    leave(page, async () => {
      await page.getByLabel('Operation').fill(op);
      await page.keyboard.press('Enter');
    });
  await follow(page, 'Calls');
  await assertList();
  await follow(page, 'Next');
  await assertList('--skip', '50');
  await follow(page, 'Wait');
  await assertList('--sort', 'wait');
  await filter(NAME);
  assert((await page.textContent('.error')).includes('</script>'));
  await filter('alltoallv');
  await assertList('--sort', 'wait', '--op', 'alltoallv');
  await follow(page, 'Call');
  await leave(page, () => page.getByLabel(`Select ${series}:0`, {exact: true}).click());
  assert.deepEqual(await page.locator('.differs [data-key=id]').allTextContents(), [`${series}:7`]);
}

async function checkSteps(page, url) {
  await leave(page, () => page.keyboard.press('ArrowRight'));
  assert.equal(stateOf(page).id, `${series}:8`);
  await leave(page, () => page.goBack());
  assert.equal(await title(page), `${series}:7 on ${NAME}`);
  await page.goto('about:blank');
  await open(page, `${url}#call?id=${series}:7`);
  for (const key of ['ArrowRight', 'ArrowLeft', 'ArrowLeft', 'ArrowLeft'])
    await page.keyboard.press(key);
  await page.getByRole('heading', {name: `${series}:5`}).waitFor();
}

/** In call 7 the others wait for rank 3, which sleeps. */
async function checkTimeline(page, url) {
  await open(page, `${url}#call?id=${series}:7`);
  await follow(page, 'In the timeline');
  const {ranks} = query('show', `${series}:7`);
  const [from, to] = [stateOf(page).from, stateOf(page).to].map(Number);
  await open(page, `${url}#timeline?from=${from}&to=${Math.round(ranks[3].exit_s * 1e9)}`);
  const x = ((ranks[3].entry_s - 0.005) * 1e9 - from) / (ranks[3].exit_s * 1e9 - from);
  assert(from < ranks[3].entry_s * 1e9 && ranks[3].exit_s * 1e9 < to);
  await point(page, '#lanes', x, 3.5 / 4);
  assert.match(await page.textContent('#tip'), /^rank 3 .*\nin no collective$/);
  await drag(page, '#lanes', [0.25, 0.3], [0.75, 0.7]);
  assert(Number(stateOf(page).from) > from);
  assert.deepEqual([stateOf(page).top, stateOf(page).height], ['1', '2']);
  const [entry, exit] = [ranks[0].entry_s, ranks[0].exit_s].map(time => Math.round(time * 1e9));
  await open(page, `${url}#timeline?from=${entry}&to=${exit}`);
  await point(page, '#lanes', 0.5, 0.5 / 4);
  assert.match(await page.textContent('#tip'), /^rank 0 .*\nalltoallv: about 100% of the time$/);
  await leave(page, () => page.mouse.down().then(() => page.mouse.up()));
  assert((await page.locator('#calls [data-key=id]').allTextContents()).includes(`${series}:7`));
}

await withPage(async page => {
  await withServer(collscope, trace, async url => {
    await open(page, url);
    await checkSummaries(page);
    await checkList(page);
    await checkCall(page);
    await checkSteps(page, url);
    await checkTimeline(page, url);
  });
  await open(page, pathToFileURL(report).href);
  await checkSummaries(page);
  await follow(page, 'Timeline');
  assert.equal(await page.locator('#lanes image').count(), 1);
  await follow(page, 'Calls');
  const ids = await page.locator('#calls [data-key=id]').allTextContents();
  await checkCall(page);
  const place = ids.indexOf(`${series}:7`);
  await leave(page, () => page.keyboard.press('ArrowRight'));
  assert.equal(stateOf(page).id, ids[place + 1]);
});
