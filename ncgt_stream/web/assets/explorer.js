// The explorer: asks the API about once a second and keeps the page current.
"use strict";

const FEED_LENGTH = 100;
const NAMES_KEPT = 5000;

const map = new CommunityMap(byId("map"));
const names = new Map();
const chip = (id) => communityChip(id, names.get(id));
const route = () => new URLSearchParams(location.hash.slice(1));
let latestEvent = null;

class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

async function ask(path, query = {}) {
  const token = sessionStorage.getItem("ncgt-token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const signal = AbortSignal.timeout(30_000);
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { headers, signal });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(response.status, answer.detail);
  return answer;
}

function learnName(id, name) {
  if (name == null) return;
  names.delete(id);
  names.set(id, name);
  if (names.size > NAMES_KEPT) names.delete(names.keys().next().value);
}

/** Runs `refresh` again and again, resting longer when it is slow. Returns a function that runs it at once. */
function keepCurrent(refresh, seconds, restFactor) {
  let timer, round = 0;
  return async function run() {
    clearTimeout(timer);
    const [mine, started] = [++round, performance.now()];
    try {
      if (!document.hidden && byId("login").hidden) await refresh(() => mine === round);
    } catch (error) {
      showTrouble(error);
    }
    const rest = Math.min(restFactor * (performance.now() - started), 5000 * seconds);
    if (mine === round) timer = setTimeout(run, Math.max(1000 * seconds, rest));
  };
}

function showTrouble(error) {
  if (error.status === 401) {
    if (sessionStorage.getItem("ncgt-token")) byId("login-note").textContent = "That token was refused.";
    showLogin(true);
  }
  const text = error.status === 401 ? "locked" : error instanceof Refusal ? error.message : "no answer; retrying";
  if (!(error instanceof Refusal)) console.error(error);
  Object.assign(byId("status"), { className: "", textContent: text });
}

function showLogin(shown) {
  byId("login").hidden = !shown;
  byId("main").hidden = byId("search").hidden = shown;
  if (shown) byId("token").focus();
}

const refreshOverview = keepCurrent(async (isCurrent) => {
  const kind = byId("kind").value;
  const [summary, communities, timeline, recent, ofKind] = await Promise.all([
    ask("summary"),
    ask("map", { limit: byId("map-limit").value }),
    ask("timeline", { seconds: byId("span").value }),
    ask("events", { limit: FEED_LENGTH }),
    kind && ask("events", { limit: FEED_LENGTH, kind }),
  ]);
  if (!isCurrent()) return;
  const fresh = latestEvent === null ? [] : recent.events.filter((event) => event.number > latestEvent);
  latestEvent = recent.latest ?? -1;
  for (const { id, label } of communities.communities) learnName(id, label);
  showSummary(summary, communities);
  map.update(communities, fresh);
  showTimeline(timeline.seconds);
  showFeed(ofKind ? ofKind.events : condensed(recent.events), new Set(fresh.map((event) => event.number)));
}, 1, 3);

function showSummary(summary, { communities }) {
  for (const name of ["nodes", "edges", "communities"]) byId(name).textContent = count(summary[name]);
  byId("modularity").textContent = summary.modularity.toFixed(3);
  const example = communities[0]?.label;
  byId("query").placeholder = example ? `Find a node, such as ${shorten(example, 40)}` : "Find a node";
  byId("title").textContent = summary.title;
  const clock = new Date(1000 * (summary.time ?? NaN));
  const time = isNaN(clock) ? "" : `, ${clock.toISOString().slice(0, 19).replace("T", " ")} UTC`;
  Object.assign(byId("status"), { className: "live", textContent: `batch ${count(summary.batch)}${time}` });
  const share = percent(Math.min(1, total(communities.map((community) => community.size)) / summary.nodes));
  const part = communities.length < summary.communities ? `These hold ${share} of the nodes. ` : "";
  byId("map-note").textContent = communities.length
    ? `${part}Area is members, and lines are the strongest ties. Click one.`
    : "The graph is empty. Waiting for events.";
}

function showTimeline(seconds) {
  if (!seconds.length) return;
  const dates = seconds.map(({ second }) => new Date(1000 * second));
  const clock = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
  const options = { labels: dates.map(clock.format), xaxis: { tickformat: "%H:%M:%S", nticks: 5 } };
  const rates = seconds.map((second) => second.events);
  const modularity = seconds.map((second) => (second.edges ? second.modularity : null));
  drawSeries("modularity-chart", dates, modularity, options);
  // Loading the first graph is one second's spike, which would flatten all the rest.
  const [highest, next] = rates.toSorted((a, b) => b - a);
  const ceiling = next && highest > 5 * next ? 1.5 * next : undefined;
  drawSeries("rate-chart", dates, rates, { ...options, isCount: true, ceiling });
  byId("rate").textContent = count(Math.round(total(rates.slice(-5)) / rates.slice(-5).length));
}

/** Items that are there already stay, so that the reader can select and click them. */
function showFeed(events, fresh) {
  const feed = byId("feed");
  const keys = events.map((event) => JSON.stringify(event));
  for (const item of [...feed.children]) if (!keys.includes(item.key)) item.remove();
  let below = null;
  events.forEach((event, index) => {
    const existing = [...feed.children].find((item) => item.key === keys[index]);
    const properties = { key: keys[index], className: fresh.has(event.number) ? "fresh" : "" };
    below = existing ?? feed.insertBefore(Object.assign(eventItem(event, chip), properties), below);
  });
}

const turnTo = (offset) => (location.hash = new URLSearchParams({ ...Object.fromEntries(route()), offset }));

async function loadPanel(place) {
  const page = { offset: place.get("offset") ?? 0, limit: PAGE };
  if (place.has("node")) {
    const id = place.get("node");
    const [node] = (await ask("nodes", { id, explain: true })).nodes;
    if (!node) return { content: [panelTitle(id), paragraph("There is no such node in the graph now.")] };
    return { content: nodePanel(node, chip), community: node.community, node };
  }
  if (place.has("list")) {
    const list = await ask("communities", page);
    for (const { id, leaders } of list.communities) learnName(id, leaders[0]);
    return { content: listPanel(list, chip, turnTo) };
  }
  if (!/^\d+$/.test(place.get("community"))) return {};
  const id = Number(place.get("community"));
  try {
    const community = await ask(`communities/${id}`, page);
    if (!names.has(id)) learnName(id, community.leaders[0]);
    return { content: communityPanel(community, chip, turnTo), community: id };
  } catch (error) {
    if (error.status !== 404) throw error;
    const { events } = await ask("events", { community: id });
    return { content: [panelTitle(chip(id)), paragraph("This community is no more."), lineage(events, chip)] };
  }
}

const refreshPanel = keepCurrent(async (isCurrent) => {
  const { content, community = null, node } = await loadPanel(route());
  if (!isCurrent()) return;
  const [panel, view] = [byId("details"), element("div", {}, content ?? [])];
  panel.hidden = !content;
  map.choose(community);
  if (panel.showing === view.innerHTML) return;
  panel.showing = view.innerHTML;
  if (byId("game")) Plotly.purge("game");
  panel.replaceChildren(view);
  if (byId("game")) drawGame("game", node);
}, 2, 20);

function navigate() {
  if (route().has("token")) {
    sessionStorage.setItem("ncgt-token", route().get("token").replaceAll(" ", "+"));
    history.replaceState(null, "", location.pathname);
    showLogin(false);
  }
  byId("matches").hidden = true;
  byId("details").scrollTop = 0;
  refreshPanel();
}

async function suggest() {
  const [text, list] = [byId("query").value, byId("matches")];
  const { nodes } = text ? await ask("search", { q: text }) : { nodes: [] };
  if (text !== byId("query").value || document.activeElement !== byId("query")) return;
  const links = nodes.map(({ id, community }) => {
    const link = nodeLink(id);
    link.append(element("span", { className: "chip" }, ...chip(community).childNodes));
    return link;
  });
  list.replaceChildren(...(links.length ? links : [muted("No node has that in its id.")]));
  list.hidden = !text;
}

/** An exact id needs no search, which on a large graph is the slower of the two. */
async function openBestMatch(text) {
  const exact = await ask("nodes", { id: text });
  const [best] = exact.nodes.length || !text.trim() ? exact.nodes : (await ask("search", { q: text.trim() })).nodes;
  location.hash = new URLSearchParams({ node: best?.id ?? text });
}

let typing;
byId("query").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => suggest().catch(showTrouble), 200);
};
byId("search").onsubmit = (event) => {
  event.preventDefault();
  clearTimeout(typing);
  byId("query").blur();
  byId("matches").hidden = true;
  if (byId("query").value) openBestMatch(byId("query").value).catch(showTrouble);
};
byId("search").onkeydown = (event) => {
  const stops = [byId("query"), ...byId("matches").querySelectorAll("a")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "Escape") byId("matches").hidden = true;
  if (!step) return;
  event.preventDefault();
  stops[stops.indexOf(document.activeElement) + step]?.focus();
};
byId("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("ncgt-token", byId("token").value.trim());
  showLogin(false);
  refreshOverview().then(refreshPanel);
};
byId("kind").append(...KINDS.map((kind) => element("option", {}, kind)));
for (const id of ["kind", "span", "map-limit"]) byId(id).onchange = refreshOverview;
addEventListener("click", (event) => event.target === byId("query") || (byId("matches").hidden = true));
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", refreshOverview);
onThemeChange(refreshOverview);
navigate();
refreshOverview().then(refreshPanel);
