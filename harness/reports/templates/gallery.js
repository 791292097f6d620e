// The gallery with its filters, and the viewer of one frame. The filters live in the address, so
// that a link can set them, and the Back button returns to the figure that was chosen.

const PAGE = 12;
const CHANGES_SHOWN = 3;
const OUTCOMES = {
  failed: "failed frames",
  silent: "silent failures",
  warned: "failed frames with a warning",
  mistaken: "frames with a miss or a false box",
  changed: "frames that got worse",
  all: "frames of any kind",
};
const FILTERS = ["network", "condition", "label", "slice", "outcome"];

const gallery = document.getElementById("gallery");
const filters = gallery.querySelector("form").elements;
const viewer = document.getElementById("viewer");
const viewerControls = viewer.querySelector("form").elements;
if (networks[0].views.some((view) => view.score === null)) OUTCOMES.warned = "frames with a warning";
let viewed = { entries: [], place: 0 };

// The worst come first, but each scene once before any comes again under another condition.
function inOrder(entries, loss) {
  const byNeed = (a, b) => lacksPicture(a.frame, a.view) - lacksPicture(b.frame, b.view) || a.turn - b.turn || loss(a) - loss(b);
  const turns = new Map();
  const ranked = entries.map((entry) => ({ ...entry, turn: 0 })).sort(byNeed);
  for (const entry of ranked) {
    entry.turn = turns.get(entry.frame.name) ?? 0;
    turns.set(entry.frame.name, entry.turn + 1);
  }
  return ranked.sort(byNeed);
}

// One entry for each frame: the network that did worst on it, of those that match.
function matching({ network: name, condition, label, slice, outcome }) {
  const ofObjects = slice && !frames.some((frame) => frame.slices.includes(slice));
  const isWanted = (box) => (!label || box.label === label) && (!ofObjects || box.slices.includes(slice));
  const counts = (box) => isWanted(box) && (box.kind !== "hit" || outcome === "all");
  const loss = ({ view }) => (view.score ?? -view.alert) - (outcome === "changed" ? view.before.score : 0);
  const entries = frames.flatMap((frame, index) => {
    if (condition && ![frame.condition, frame.variant].includes(condition)) return [];
    if (slice && !ofObjects && !frame.slices.includes(slice)) return [];
    const own = networks
      .filter((network) => !name || network.name === name)
      .map((network) => ({ frame, index, network, view: network.views[index] }))
      .filter(({ view }) => view.outcomes.includes(outcome))
      .filter(({ view }) => !(label || ofObjects) || view.boxes.map(boxOf).some(counts));
    return own.length ? [{ ...inOrder(own, loss)[0], others: own.length - 1, isWanted }] : [];
  });
  return inOrder(entries, loss);
}

// In the whole run. It is known for one network, and not for a class or a slice.
function total({ network, condition, label, slice, outcome }) {
  const own = networks.filter((one) => !network || one.name === network);
  if (own.length !== 1 || label || slice) return null;
  const counts = own[0].totals[outcome].filter((_, index) => !condition || variants[index].includes(condition));
  return counts.reduce((sum, count) => sum + count, 0);
}

function card(entries, place, { beside, outcome }) {
  const { frame, network, view, others, isWanted } = entries[place];
  const first = outcome === "changed" ? panel("Before", frame, view.before) : beside && cleanPanel(frame, network, { isWanted });
  const main = panel(outcome === "changed" ? `After, ${frame.variant}` : frame.variant, frame, view, { isWanted });
  const who = network.name + (others ? ` and ${others} more` : "");
  const open = html("button", { type: "button", class: "open" }, `${who}: ${frame.name}`);
  const note = lacksPicture(frame, view) && html("p", { class: "quiet" }, "No picture was kept.");
  const figure = html("figure", { class: first ? "card double" : "card" }, html("div", { class: "panels" }, first, main), html("figcaption", {}, open, note));
  figure.addEventListener("click", () => {
    open.focus(); // where the focus returns once the viewer closes
    showInViewer(entries, place);
  });
  return figure;
}

function chosenFilters() {
  return { ...Object.fromEntries(FILTERS.map((name) => [name, filters[name].value])), beside: filters.beside.checked };
}

function statusText(chosen, count) {
  const whole = total(chosen);
  const amount = whole === null || whole === count ? count.toLocaleString("en") : `${count} of the ${whole.toLocaleString("en")}`;
  const where = [chosen.network, chosen.condition, chosen.label, chosen.slice].filter(Boolean).join(", ");
  const sample = whole === count ? "" : " The page holds a sample of the run's frames.";
  return `${amount} ${OUTCOMES[chosen.outcome]}${where && ` (${where})`}.${sample}`;
}

function showGallery() {
  const chosen = chosenFilters();
  const entries = matching(chosen);
  const [cards, more] = [gallery.querySelector(".cards"), gallery.querySelector(".more")];
  const addPage = () => {
    const start = cards.children.length;
    cards.append(...entries.slice(start, start + PAGE).map((_, step) => card(entries, start + step, chosen)));
    more.hidden = cards.children.length === entries.length;
    return cards.children[start];
  };
  cards.replaceChildren();
  cards.classList.toggle("doubles", chosen.beside || chosen.outcome === "changed");
  addPage();
  more.onclick = () => addPage().querySelector("button").focus();
  gallery.querySelector("[role=status]").textContent = statusText(chosen, entries.length);
}

function showInViewer(entries, place) {
  viewed = { entries, place };
  const { frame, index, network, view } = entries[place];
  const listed = { listed: true };
  const own = [cleanPanel(frame, network, listed), view.before && panel("Before", frame, view.before, listed), panel(frame.variant, frame, view, listed)];
  const facts = [`It ran at confidence ${network.confidence}.`, view.score !== null && `The frame's score is ${view.score.toFixed(2)}.`, alertText(view, network)];
  const across = networks.length > 1 && networks.map((one) => panel(one.name, frame, one.views[index]));
  viewer.querySelector("h3").textContent = `${network.name}: ${frame.name}, ${frame.variant}`;
  viewer.querySelector(".views").replaceChildren(
    html("p", {}, facts.filter(Boolean).join(" ")),
    html("div", { class: "own" }, own),
    ...(across ? [html("h3", {}, "The same frame, by network"), html("div", { class: "cards across" }, across)] : []),
  );
  if (!viewer.open) viewer.showModal();
}

function stepViewer(step) {
  const { entries, place } = viewed;
  showInViewer(entries, (place + step + entries.length) % entries.length);
}

function setFilters(values) {
  for (const name of FILTERS) {
    const [select, value] = [filters[name], values.get(name)];
    // A link may name something of which no frame was kept.
    const isKnown = name === "outcome" ? Object.hasOwn(OUTCOMES, value) : Boolean(value);
    if (isKnown && ![...select.options].some((one) => one.value === value)) select.add(new Option(name === "outcome" ? OUTCOMES[value] : value, value));
    if (isKnown) select.value = value;
    else select.selectedIndex = 0;
  }
  showGallery();
}

function followAddress() {
  const [section, query] = location.hash.split("?");
  if (section !== "#frames" || query === undefined) return;
  setFilters(new URLSearchParams(query));
  gallery.scrollIntoView();
  gallery.querySelector("[role=status]").focus({ preventScroll: true });
}

function rememberFilters() {
  const chosen = FILTERS.map((name) => [name, filters[name].value]).filter(([, value]) => value);
  history.replaceState(null, "", `#frames?${new URLSearchParams(chosen)}`);
}

function offerFilters() {
  const boxes = networks.flatMap((network) => network.views.flatMap((view) => view.boxes.map(boxOf)));
  const conditions = variants.flatMap(([condition, variant]) => [condition, variant]);
  const occurs = (outcome) => networks.some((network) => network.totals[outcome].some(Boolean));
  const lists = {
    network: networks.map((network) => network.name),
    condition: distinct(conditions),
    label: distinct(boxes.map((box) => box.label)).sort(),
    slice: distinct([...networks.flatMap((network) => network.slices), ...frames.flatMap((frame) => frame.slices).sort()]),
  };
  for (const [name, values] of Object.entries(lists)) offer(filters[name], [["", "any"], ...values]);
  offer(filters.outcome, Object.entries(OUTCOMES).filter(([outcome]) => occurs(outcome)));
  document.body.classList.add(...distinct(boxes.map((box) => `has-${box.kind}`)));
}

function showChanges() {
  for (const line of document.querySelectorAll("#verdict .regressed")) {
    const chosen = { network: line.dataset.network, outcome: "changed" };
    const entries = matching(chosen);
    const cards = entries.slice(0, CHANGES_SHOWN).map((_, place) => card(entries, place, chosen));
    const title = html("h3", {}, `${chosen.network}: ${total(chosen)?.toLocaleString("en")} frames got worse, such as these`);
    if (cards.length) document.getElementById("changes").append(title, html("div", { class: "cards doubles" }, cards));
  }
}

gallery.querySelector("form").addEventListener("change", () => {
  showGallery();
  rememberFilters();
});
filters.clear.addEventListener("click", () => {
  setFilters(new Map());
  rememberFilters();
});
viewerControls.previous.addEventListener("click", () => stepViewer(-1));
viewerControls.next.addEventListener("click", () => stepViewer(1));
viewerControls.boxes.addEventListener("change", () => viewer.classList.toggle("bare", !viewerControls.boxes.checked));
viewer.addEventListener("keydown", ({ key }) => {
  if (key === "ArrowLeft" || key === "ArrowRight") {
    viewerControls[key === "ArrowLeft" ? "previous" : "next"].focus();
    stepViewer(key === "ArrowLeft" ? -1 : 1);
  }
});
addEventListener("hashchange", followAddress);
// A link to the address that the page has already changes nothing by itself.
addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && followAddress());

offerFilters();
showGallery();
showChanges();
followAddress();
