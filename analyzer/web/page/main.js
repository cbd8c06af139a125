// Shows the view that the address names. The address holds all state, so the history just works.
import {callView, neighbour} from './call.js';
import {bundledList, callList} from './calls.js';
import {FILTERS, address, changed, filtersOf, offline, route} from './data.js';
import {button, html, tip} from './dom.js';
import {hosts, timing} from './ranks.js';
import {overview, patterns, sites} from './summaries.js';
import {timeline} from './timeline.js';

/** @type {Map<string, import('./summaries.js').View>} */
const VIEWS = new Map(
  Object.entries({
    overview,
    calls: offline ? bundledList : callList,
    call: callView,
    patterns,
    timing,
    hosts,
    sites,
    timeline,
  }),
);

const main = /** @type {HTMLElement} */ (document.querySelector('main'));

/** @param {import('./data.js').Route} at */
function showTabs({view, state}) {
  const names = [...VIEWS.keys()].filter(name => name !== 'call');
  document
    .querySelector('nav')
    ?.replaceChildren(
      ...names.map(name =>
        html(
          'a',
          {
            href: address(name, filtersOf(state)),
            'aria-current': name === (view === 'call' ? 'calls' : view) && 'page',
          },
          name[0].toUpperCase() + name.slice(1),
        ),
      ),
    );
}

/** @param {Record<string, string>} state */
function filterForm(state) {
  /** @param {SubmitEvent} event */
  const submit = event => {
    event.preventDefault();
    const given = [...new FormData(/** @type {HTMLFormElement} */ (event.target))];
    location.assign(
      address(route().view, {
        ...Object.fromEntries(Object.entries(state).filter(([name]) => !name.endsWith('skip'))),
        ...Object.fromEntries(given.map(([name, value]) => [name, String(value).trim()])),
      }),
    );
  };
  return html(
    'form',
    {submit},
    ...Object.entries(FILTERS).map(([name, [label, placeholder]]) =>
      html('label', {}, label, html('input', {name, placeholder, value: state[name]})),
    ),
    html('button', {}, 'Filter'),
    Object.values(filtersOf(state)).some(Boolean) && button('Clear', changed(filtersOf({}))),
  );
}

/** @param {unknown} error */
const errorBox = error =>
  html(
    'p',
    {class: 'error', role: 'alert'},
    error instanceof Error ? error.message : String(error),
  );

let shownView = '';

async function render() {
  const {hash} = location;
  const {view, state} = route();
  main.setAttribute('aria-busy', 'true');
  showTabs({view, state});
  const content = await (VIEWS.get(view)?.(state).catch(error => [errorBox(error)]) ?? [
    errorBox(`There is no view '${view}'.`),
  ]);
  if (hash !== location.hash) return;
  tip();
  main.replaceChildren(
    html('div', {}, !offline && view !== 'call' && filterForm(state), ...content),
  );
  document.title = `${view === 'call' ? state.id : view} · collscope`;
  if (view !== shownView) scrollTo(0, 0);
  shownView = view;
  main.dataset.shown = hash;
  main.setAttribute('aria-busy', 'false');
}

/** Steps queue up, so that each quick key press moves by one call. */
let stepping = Promise.resolve();

/** @param {number} direction */
function stepCall(direction) {
  stepping = stepping
    .then(async () => {
      const {hash} = location;
      const next = route().view === 'call' && (await neighbour(route().state, direction));
      if (next && hash === location.hash) location.assign(next);
    })
    .catch(error => main.prepend(errorBox(error)));
}

addEventListener('step', event => stepCall(/** @type {CustomEvent} */ (event).detail));
addEventListener('keydown', event => {
  const direction = {ArrowLeft: -1, ArrowRight: 1}[event.key];
  const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (direction && !modified && route().view === 'call') stepCall(direction);
});
addEventListener('hashchange', render);
render();
