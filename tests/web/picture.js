// picture.js BUILD FILE: takes the README's picture, of one call of a generated run.
import {execFileSync} from 'node:child_process';
import {mkdtempSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {open, withPage, withServer} from './browser.js';

const [build, path] = process.argv.slice(2);
const trace = mkdtempSync(`${tmpdir()}/collscope-`);
try {
  execFileSync(`${build}/bench/generate`, [trace, 'dense', '96', '12']);
  await withPage(
    page =>
      withServer(`${build}/bin/collscope`, trace, async url => {
        await open(page, `${url}#call?id=world:alltoallv:3`);
        await page.screenshot({path});
      }),
    {viewport: {width: 1120, height: 790}},
  );
} finally {
  rmSync(trace, {recursive: true});
}
