// The explorer's side panel: a node and its game, a community, or the list of communities.
// Each function takes an answer of the API.
"use strict";

const PAGE = 24;
const PLAYERS_SHOWN = 8;

/** The leaders that the page knows now, and those that it knew as each event came. */
const [names, namesAtEvent] = [new Map(), new Map()];

const chip = (id) => communityChip(id, names.get(id), `#community=${id}`);
const nodeLink = (id) => element("a", { href: `#${new URLSearchParams({ node: id })}` }, nodeName(id));
const heading = (text) => element("h3", { key: text.split(" ")[0] }, text);
const paragraph = (...children) => element("p", {}, children);
const gain = (value) => (!value ? "0" : value < 0.01 ? value.toExponential(2) : value.toPrecision(3));

const bidders = (node) => node.explanation.players.slice(0, PLAYERS_SHOWN).filter((player) => player.offer > 0);

function panelTitle(...children) {
  const close = element("a", { className: "close", href: "#", ariaLabel: "Close" }, "×");
  return element("div", { className: "bar" }, element("h2", {}, children), close);
}

/** Tells a community's run of growth, or of shrinkage, as one event. */
function condensed(events) {
  const [kept, latest] = [new Set(), new Map()];
  for (const event of events) {
    const earlier = latest.get(event.community);
    const goesOn = earlier?.kind === event.kind && ["growth", "shrinkage"].includes(event.kind);
    const start = goesOn && kept.delete(earlier) && { before: earlier.before, since: earlier.since, since_batch: earlier.since_batch };
    const told = { ...event, ...start };
    for (const id of Object.keys({ ...event.before, ...event.after })) latest.set(Number(id), told);
    kept.add(told);
  }
  return [...kept];
}

/** The time of day for today, and else the date. Both are in UTC, as is the stream's clock. */
function moment(seconds) {
  const date = new Date(1000 * (seconds ?? NaN));
  if (isNaN(date)) return "";
  const [day, time] = date.toISOString().split(/[T.]/);
  return day === new Date().toISOString().slice(0, 10) ? time : day;
}

/** A community is named after the leader that it had when the page saw the event, and else by its id alone. */
function eventItem(event, className = "") {
  const then = namesAtEvent.get(event.number);
  const chipThen = (id, before) => communityChip(id, then?.[before ? "before" : "after"].get(id), `#community=${id}`);
  const gradual = ["growth", "shrinkage"].includes(event.kind) && event.since_batch !== undefined;
  const since = gradual && (moment(event.since) || `batch ${count(event.since_batch)}`);
  const when = element("div", {}, kindBadge(event.kind), element("time", {}, moment(event.time)));
  const item = element("li", { key: event.number, className }, when, eventSentence(event, chipThen, since));
  item.dataset.kind = event.kind;
  return item;
}

function tenure({ since, since_batch: batch, previous }) {
  if (batch === null) return null;
  const when = since === null ? `batch ${count(batch)}` : `${new Date(1000 * since).toISOString().slice(0, 19).replace("T", " ")} UTC`;
  const before = previous === null ? ", when it entered the graph." : [". Before that it was in ", communityChip(previous, null, `#community=${previous}`), "."];
  return element("p", { id: "tenure", key: "tenure" }, `There since ${when}`, before);
}

function similarity({ degree, explanation, exact_tree: exact }) {
  if (explanation.similarity === null || !exact) return "";
  if (degree === 1) return ", its only neighbour";
  const shared = Math.round(explanation.similarity * degree) - 1;
  return `, who is tied to ${count(shared)} of its ${counted(degree - 1, "other neighbour")}`;
}

function verdict(node) {
  const { players, winner, pending, price } = node.explanation;
  if (!node.degree) return ["It has no ties to other nodes, so it stands alone."];
  if (pending && winner === null) return ["No community gains by having it, so it is due to stand alone."];
  if (pending) return [chip(winner), " now makes the best offer, so the node is due to move there."];
  if (price !== null) {
    const better = winner === null || winner === node.community ? "Standing alone would be" : [chip(winner), " would be"];
    return [better, ` better for it, but a move must gain over ${gain(price)}: the price that keeps near ties from flickering.`];
  }
  if (winner === null) return ["No community gains by having it, so there is no offer to take."];
  const own = players.find((player) => player.community === winner) ?? players[0];
  const rival = players.find((player) => player !== own && player.offer > 0);
  const ties = ` It holds ${percent(own.influence)} of the node's ties.`;
  if (!rival) return [chip(winner), " is the only community that gains by having it.", ties];
  const ratio = own.offer / rival.offer;
  const margin = ratio < 1.005 ? " offers as much as " : ` offers ${count(ratio)} times as much as `;
  return [chip(winner), margin, chip(rival.community), ", the runner-up.", ties];
}

function nodePanel(node) {
  const game = node.explanation;
  const players = game.players.slice(0, PLAYERS_SHOWN);
  const columns = {
    Player: (player) => chip(player.community),
    "#Ties": (player) => count(player.weight),
    "#Offer": (player) => (player.offer > 0 ? gain(player.offer) : muted("rejects")),
    "#Shapley": (player) => gain(player.shapley),
    "#Share": (player) => percent(player.share),
    "#Influence": (player) => percent(player.influence),
  };
  const hidden = game.player_count - players.length;
  return [
    panelTitle(node.id),
    paragraph("In ", chip(node.community), `, with ${counted(node.degree, "neighbour")}.`),
    tenure(node),
    heading("Why is this node here?"),
    element("p", { id: "verdict", key: "verdict" }, verdict(node)),
    node.degree > 0 && [
      bidders(node).length > 0 && gameBars(bidders(node)),
      table(columns, players, (player) => player.community),
      hidden > 0 && paragraph(muted(`And ${counted(hidden, "more player")}, with no better offers.`)),
      paragraph(
        muted(
          "An offer (pale) is the modularity that a community gains with the node. The Shapley value (solid) is its fair part ",
          `of the best offer; the node's own part is ${gain(game.node_shapley)}.`,
        ),
      ),
    ],
    heading("Place in the community tree"),
    node.parent === null
      ? paragraph("It is a root.")
      : paragraph(`On level ${count(node.level)}, below `, nodeLink(node.parent), `${similarity(node)}.`),
    !node.exact_tree && paragraph(muted("That is its last known place. The tree has repairs left to do.")),
  ];
}

/** A pale bar for each offer, and within it a solid one for the Shapley value. */
function gameBars(players) {
  const bar = (share, fill, inner = null) => element("div", { style: `width: ${100 * share}%; background: ${fill}` }, inner);
  const rows = players.map(({ community, offer, shapley }) => [
    muted(`#${community}`),
    bar(offer / players[0].offer, colour(community, 0.35), bar(shapley / offer, colour(community))),
  ]);
  return element("div", { id: "game", className: "game", key: "game", ariaHidden: true }, rows);
}

function lineage(events) {
  const items = condensed(events).reverse().map((event) => eventItem(event));
  return items.length > 0 && [heading("Lineage"), element("ol", { className: "events" }, items)];
}

function communityPanel(community, turn) {
  const inside = community.volume ? (2 * community.internal_weight) / community.volume : 0;
  const largest = (title, shown, all) => heading(all > shown ? `${title} (top ${shown} of ${count(all)})` : title);
  const neighbours = { Community: (tie) => chip(tie.community), "#Weight of ties": (tie) => count(tie.weight) };
  const blocks = { "Led by": (block) => nodeLink(block.leader), "#Members": (block) => count(block.size) };
  return [
    panelTitle(chip(community.id)),
    paragraph(`${counted(community.size, "member")}, with ${percent(inside)} of their ties inside.`),
    heading("Members, best connected first"),
    element("div", { className: "members", key: "members" }, community.members.map(nodeLink)),
    pager(community.offset, PAGE, community.size, turn),
    community.neighbour_count > 0 && [
      largest("Neighbours", 5, community.neighbour_count),
      table(neighbours, community.neighbours.slice(0, 5), (tie) => tie.community),
    ],
    community.block_count > 1 && [
      largest("Blocks within it", 5, community.block_count),
      table(blocks, community.blocks.slice(0, 5), (block) => block.leader),
    ],
    lineage(community.lineage),
  ];
}

function listPanel(page, turn) {
  const columns = {
    Community: (community) => chip(community.id),
    "Other leading members": (community) => joined(community.leaders.slice(1).map(nodeLink), ", "),
    "#Members": (community) => count(community.size),
  };
  return [panelTitle("All communities"), table(columns, page.communities, (community) => community.id), pager(page.offset, PAGE, page.total, turn)];
}

function absentPanel(id, events) {
  const note = events.length
    ? "This community has ended."
    : "No community has this id now, and none of the events that the service holds names it.";
  return [panelTitle(communityChip(id, null, `#community=${id}`)), paragraph(note), lineage(events)];
}
