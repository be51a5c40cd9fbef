// The explorer: asks the API about once a second and keeps the page current.
"use strict";

const FEED_LENGTH = 100;
const NAMES_KEPT = 5000;
const RESTART_NOTICE = 15_000;

const map = new CommunityMap(byId("map"));
const route = () => new URLSearchParams(location.hash.slice(1));
/** What the page knows of this run of the service. */
let run = null;

function remember(kept, key, value) {
  if (value == null) return;
  kept.delete(key);
  kept.set(key, value);
  if (kept.size > NAMES_KEPT) kept.delete(kept.keys().next().value);
}

/** Another run may give the same ids and event numbers to other things. */
function beginRun(started, latestEvent) {
  run = { started, latestEvent, noticeUntil: run ? Date.now() + RESTART_NOTICE : 0 };
  for (const kept of [names, namesAtEvent]) kept.clear();
  map.forget();
  byId("feed").replaceChildren();
  if (run.noticeUntil) refreshPanel();
}

const refreshOverview = keepCurrent(async (isCurrent) => {
  const kind = byId("kind").value;
  const [summary, communities, timeline, recent, ofKind] = await watched(
    Promise.all([
      ask("summary"),
      ask("map", { limit: byId("map-limit").value }),
      ask("timeline", { seconds: byId("span").value }),
      ask("events", { limit: FEED_LENGTH }),
      kind && ask("events", { limit: FEED_LENGTH, kind }),
    ]),
  );
  if (!isCurrent()) return;
  if (run?.started !== timeline.started) beginRun(timeline.started, recent.latest ?? -1);
  showNotice(Date.now() < run.noticeUntil ? `The service restarted at ${timeOfDay(new Date(1000 * run.started))} UTC. This is its new run.` : "");
  const fresh = recent.events.filter((event) => event.number > run.latestEvent);
  run.latestEvent = recent.latest ?? -1;
  const leaders = new Map(communities.communities.map(({ id, label }) => [id, label]));
  const named = (sizes, known) => new Map(Object.keys(sizes).map((id) => [Number(id), known.get(Number(id))]));
  for (const { number, before, after } of fresh) remember(namesAtEvent, number, { before: named(before, names), after: named(after, leaders) });
  for (const [id, label] of leaders) remember(names, id, label);
  showSummary(summary, communities);
  map.update(communities, fresh);
  showTimeline(timeline.seconds);
  const feed = (ofKind ? ofKind.events : condensed(recent.events)).toReversed();
  show(byId("feed"), feed.map((event) => eventItem(event, namesAtEvent.has(event.number) ? "fresh" : "")));
}, 1, 3);

function showSummary(summary, { communities }) {
  for (const name of ["nodes", "edges", "communities"]) show(byId(name), count(summary[name]));
  show(byId("modularity"), summary.modularity.toFixed(3));
  const example = communities[0]?.label;
  byId("query").placeholder = example ? `Find a node, such as ${shorten(example, 40)}` : "Find a node";
  byId("title").textContent = summary.title;
  const clock = new Date(1000 * (summary.time ?? NaN));
  const time = isNaN(clock) ? "" : `, ${clock.toISOString().slice(0, 19).replace("T", " ")} UTC`;
  Object.assign(byId("status"), { className: "live", textContent: `batch ${count(summary.batch)}${time}` });
  const share = percent(Math.min(1, total(communities.map((community) => community.size)) / summary.nodes));
  const part = communities.length < summary.communities ? `These hold ${share} of the nodes. ` : "";
  byId("map-note").textContent = communities.length
    ? `${part}Area is members, and lines are the strongest ties. Choose one.`
    : "The graph is empty. Waiting for events.";
}

function showTimeline(seconds) {
  const dates = seconds.map(({ second }) => new Date(1000 * second).toISOString());
  const labels = seconds.map(({ second }) => `${timeOfDay(new Date(1000 * second))} UTC`);
  const options = { labels, xaxis: { type: "date", tickformat: "%H:%M:%S", nticks: 5 } };
  const rates = seconds.map((second) => second.events);
  const modularity = seconds.map((second) => (second.edges ? second.modularity : null));
  draw(byId("modularity-chart"), seriesFigure(dates, modularity, options));
  // Loading the first graph is one second's spike, which would flatten all the rest.
  const [highest, next] = rates.toSorted((a, b) => b - a);
  const ceiling = next && highest > 5 * next ? 1.5 * next : undefined;
  draw(byId("rate-chart"), seriesFigure(dates, rates, { ...options, isCount: true, ceiling }));
  byId("rate").textContent = count(Math.round(total(rates.slice(-5)) / (rates.slice(-5).length || 1)));
}

const turnTo = (offset) => {
  history.replaceState(null, "", `#${new URLSearchParams({ ...Object.fromEntries(route()), offset })}`);
  refreshPanel();
};

/** A page of a list, or its last one if the list has shrunk since. */
async function askPage(path, place, length) {
  const offset = /^\d{1,9}$/.test(place.get("offset")) ? Number(place.get("offset")) : 0;
  for (let from = offset; ; ) {
    const page = await ask(path, { offset: from, limit: PAGE });
    if (from === (from = pageWithin(from, PAGE, page[length]))) return page;
  }
}

async function loadPanel(place) {
  if (place.has("node")) {
    const id = place.get("node");
    const [node] = (await ask("nodes", { id, explain: true })).nodes;
    if (!node) return { content: [panelTitle(id), paragraph("There is no such node in the graph now.")] };
    return { content: nodePanel(node), community: node.community };
  }
  if (place.has("list")) {
    const list = await askPage("communities", place, "total");
    for (const { id, leaders } of list.communities) if (!map.bubbles.has(id)) remember(names, id, leaders[0]);
    return { content: listPanel(list, turnTo) };
  }
  if (!/^\d{1,15}$/.test(place.get("community"))) return {};
  const id = Number(place.get("community"));
  try {
    const community = await askPage(`communities/${id}`, place, "size");
    if (!map.bubbles.has(id)) remember(names, id, community.leaders[0]);
    return { content: communityPanel(community, turnTo), community: id };
  } catch (error) {
    if (error.status !== 404) throw error;
    return { content: absentPanel(id, (await ask("events", { community: id })).events) };
  }
}

let subjectShown = null;
const refreshPanel = keepCurrent(async (isCurrent) => {
  const place = route();
  const { content, community = null } = await loadPanel(place);
  if (!isCurrent()) return;
  place.delete("offset");
  const [panel, subject] = [byId("details"), `${place}`];
  panel.hidden = !content;
  map.choose(community);
  if (subject !== subjectShown) panel.replaceChildren();
  show(panel, content ?? []);
  if (content && subject !== subjectShown) {
    panel.scrollTop = 0;
    panel.focus({ preventScroll: true });
    panel.scrollIntoView({ block: "start" });
  }
  subjectShown = subject;
}, 2, 20);

function navigate() {
  // A token may hold a plus, which is a space to `URLSearchParams`.
  const place = route();
  if (place.has("token")) {
    useToken(place.get("token").replaceAll(" ", "+"));
    place.delete("token");
    history.replaceState(null, "", place.size ? `#${place}` : location.pathname);
  }
  refreshPanel();
}

async function suggestions(text) {
  const { nodes } = await ask("search", { q: text }).catch((error) => showTrouble(error) ?? { nodes: [] });
  return nodes.map(({ id, community }) => {
    const link = nodeLink(id);
    link.append(element("span", { className: "chip" }, ...chip(community).childNodes));
    return link;
  });
}

/** An exact id needs no search, which on a large graph is the slower of the two. */
async function openBestMatch(text) {
  const exact = await ask("nodes", { id: text });
  const [best] = exact.nodes.length || !text.trim() ? exact.nodes : (await ask("search", { q: text.trim() })).nodes;
  location.hash = new URLSearchParams({ node: best?.id ?? text });
}

suggesting(byId("search"), suggestions, (text) => openBestMatch(text).catch(showTrouble));
byId("login").onsubmit = (event) => {
  event.preventDefault();
  useToken(byId("token").value.trim());
  refreshOverview().then(refreshPanel);
};
byId("kind").append(...KINDS.map((kind) => element("option", {}, kind)));
for (const id of ["kind", "span", "map-limit"]) byId(id).onchange = refreshOverview;
byId("details").onkeydown = (event) => {
  if (event.key === "Escape") location.hash = "";
};
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", refreshOverview);
onThemeChange(refreshOverview);
navigate();
refreshOverview().then(refreshPanel);
