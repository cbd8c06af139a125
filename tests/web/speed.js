// speed.js COLLSCOPE TRACE REPEATS VIEW...: prints, as JSON, the milliseconds from following a link
// until its view is drawn. Each is the median of tries in pages that have not asked for it before.
import {open, withPage, withServer} from './browser.js';

const [collscope, trace, repeats, ...views] = process.argv.slice(2);

/** Runs in the page. */
const timeView = view =>
  new Promise((resolve, reject) => {
    const main = document.querySelector('main');
    const start = performance.now();
    new MutationObserver(() => {
      const error = main.querySelector('.error');
      if (error) reject(new Error(error.textContent));
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    }).observe(main, {childList: true});
    location.hash = view;
  });

await withPage(page =>
  withServer(collscope, trace, async url => {
    const medians = {};
    for (const view of views) {
      const times = [];
      for (let i = 0; i < Number(repeats); i++) {
        await open(page, `${url}?fresh=${views.indexOf(view)}.${i}#blank`);
        times.push(await page.evaluate(timeView, view));
      }
      medians[view] = times.sort((a, b) => a - b)[times.length >> 1];
    }
    console.log(JSON.stringify(medians));
  }),
);
