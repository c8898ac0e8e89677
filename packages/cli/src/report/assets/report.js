// The report's behaviour: choosing a step, folding, searching and the theme. Text enters the page only as text nodes.
const { steps, texts } = JSON.parse(document.getElementById('details').textContent);
const detail = document.getElementById('detail');
const search = document.getElementById('search');
const criticalOnly = document.getElementById('critical-only');
const lists = [...document.querySelectorAll('[role=listbox], [role=tree]')];
const spans = [...document.querySelectorAll('[role=treeitem]')];
const PAGE_ROWS = 15;

/** The row that Esc goes back to. */
let current;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

/** JSON is indented, unless that would change it, as it would a number with many digits. */
function readable(text) {
  try {
    const value = JSON.parse(text);
    return JSON.stringify(value) === text ? JSON.stringify(value, null, 2) : text;
  } catch {
    return text;
  }
}

function link(id) {
  const button = element('button', '', texts[steps[id].title]);
  button.dataset.goto = id;
  return button;
}

function showDetail(id) {
  const { title, path, facts, notes, passages, children, attributes } = steps[id];
  const pairs = [['span id', id], ...attributes.map((pair) => pair.map((place) => texts[place]))];
  const table = element(
    'dl',
    '',
    ...pairs.flatMap(([key, value]) => [element('dt', '', key), element('dd', '', value)]),
  );
  detail.replaceChildren(
    element('h2', '', texts[title]),
    element('p', 'quiet', path === title ? '' : texts[path]),
    element('p', 'quiet', texts[facts]),
    ...notes.map(([tone, text]) => element('p', `verdict ${tone}`, texts[text])),
    element('p', 'links', ...children.map(link)),
    ...passages.flatMap(([label, text]) => [
      element('h3', '', texts[label]),
      element('pre', '', readable(texts[text])),
    ]),
    element('details', '', element('summary', '', 'Attributes'), table),
  );
  detail.scrollTop = 0;
}

/** Each list is one stop for Tab, and the arrow keys move inside it. */
function makeTabStop(row) {
  row.parentElement.querySelector('[tabindex]')?.removeAttribute('tabindex');
  row.tabIndex = 0;
}

/** Scrolls the row's own box, and leaves the page where it is. */
function reveal(row) {
  const box = row.closest('.scroll');
  const top = row.getBoundingClientRect().top - box.getBoundingClientRect().top;
  if (top < 40 || top > box.clientHeight - row.offsetHeight) box.scrollTop += top - box.clientHeight / 2;
}

function choose(id, origin) {
  for (const row of document.querySelectorAll('[aria-selected]')) row.removeAttribute('aria-selected');
  for (const list of lists) {
    const rows = [...list.querySelectorAll(`[data-step="${id}"]`)];
    for (const row of rows) row.setAttribute('aria-selected', 'true');
    const row = rows.includes(origin) ? origin : rows.find(({ hidden }) => !hidden);
    if (!row) continue;
    makeTabStop(row);
    if (row !== origin) reveal(row);
    if (row === origin || !origin) current = row;
  }
  showDetail(id);
  origin?.focus();
}

const levelOf = (row) => Number(row.getAttribute('aria-level'));

function matcher(query) {
  const holds = texts.map((text) => text.toLowerCase().includes(query));
  return (id) => {
    const { title, notes, passages } = steps[id];
    return id === query || holds[title] || [...notes, ...passages].some(([, text]) => holds[text]);
  };
}

/** A search looks inside folded steps too. */
function filterSpans() {
  const query = search.value.trim().toLowerCase();
  const matches = query ? matcher(query) : undefined;
  let foldedAt = Number.POSITIVE_INFINITY;
  for (const row of spans) {
    const isFolded = levelOf(row) > foldedAt;
    if (!isFolded) foldedAt = row.getAttribute('aria-expanded') === 'false' ? levelOf(row) : Number.POSITIVE_INFINITY;
    const isOffPath = criticalOnly.checked && !row.classList.contains('critical');
    row.hidden = isOffPath || (matches ? !matches(row.dataset.step) : isFolded);
  }
  const shown = spans.filter(({ hidden }) => !hidden);
  document.getElementById('matches').value = query ? `${shown.length} of ${spans.length}` : '';
  if (shown.length > 0 && !shown.some(({ tabIndex }) => tabIndex === 0)) makeTabStop(shown[0]);
}

/** Says whether that changed anything. */
function setExpanded(row, expanded) {
  if (row.getAttribute('aria-expanded') !== String(!expanded)) return false;
  row.setAttribute('aria-expanded', String(expanded));
  filterSpans();
  return true;
}

function onRowKey(event) {
  const row = event.target;
  const rows = [...row.parentElement.children].filter(({ hidden }) => !hidden);
  const at = rows.indexOf(row);
  const parent = () => rows.findLastIndex((other, index) => index < at && levelOf(other) < levelOf(row));
  const moves = {
    ArrowDown: () => at + 1,
    ArrowUp: () => at - 1,
    PageDown: () => at + PAGE_ROWS,
    PageUp: () => at - PAGE_ROWS,
    Home: () => 0,
    End: () => rows.length - 1,
    Enter: () => at,
    ...(row.hasAttribute('aria-level') && {
      ArrowLeft: () => (setExpanded(row, false) ? at : parent()),
      ArrowRight: () => (setExpanded(row, true) || !row.hasAttribute('aria-expanded') ? at : at + 1),
    }),
  };
  if (!moves[event.key]) return;
  event.preventDefault();
  const next = rows[Math.max(0, Math.min(rows.length - 1, moves[event.key]()))];
  choose(next.dataset.step, next);
  if (event.key === 'Enter') detail.focus();
}

document.addEventListener('keydown', (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === '/' && event.target !== search) {
    event.preventDefault();
    search.focus();
  } else if (event.key === 'Escape' && detail.contains(event.target)) current?.focus();
  else if (event.target.matches('[data-step]')) onRowKey(event);
});

document.addEventListener('click', ({ target }) => {
  const row = target.closest('[data-step]');
  const id = target.closest('[data-goto]')?.dataset.goto;
  if (row && target.matches('.fold') && !setExpanded(row, false)) setExpanded(row, true);
  if (row) choose(row.dataset.step, row);
  if (!id) return;
  choose(id);
  detail.focus();
});

document.getElementById('theme').addEventListener('click', () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  dataset.theme = isDark ? 'light' : 'dark';
});

search.addEventListener('input', filterSpans);
criticalOnly.addEventListener('change', filterSpans);
for (const list of lists) makeTabStop(list.firstElementChild);
choose(document.querySelector('[data-goto]')?.dataset.goto ?? spans[0].dataset.step);
