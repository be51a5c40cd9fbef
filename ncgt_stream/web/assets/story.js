// Questions put to the report's data. Steps count from 0, and a range includes both of its ends.
"use strict";

const ABSENT = -1;
const OTHERS = -2;
const MOMENT = /^(\d{4}-\d\d-\d\d)T([\d:.]+)(Z|[+-][\d:]+)$/;

const data = JSON.parse(byId("data").textContent);
const last = data.steps.length - 1;
const lives = new Map(data.communities.lives.map((life) => [life.id, life]));
const foldedNames = data.paths.names.map((name) => name.toLowerCase());

/** A moment is given in the log's own zone, and midnight as its date alone. */
const stepLabel = (step) =>
  data.steps[step].label.replace(MOMENT, (_, day, time) => (time === "00:00:00" ? day : `${day} ${time}`));

const eventCount = (steps) => total(steps.flatMap((step) => Object.values(step.events)));
const latest = (entries, step) => entries.findLast(([since]) => since <= step);
const sizeAt = (life, step) => latest(life.sizes, step)?.[1] ?? 0;

/** Those of the step, or none if they were not noted by then. */
const leadersAt = (id, step) => (latest(lives.get(id)?.leaders ?? [], step) ?? []).slice(1).map((n) => data.communities.names[n]);
const nameAt = (id, step) => leadersAt(id, step)[0];

/** Turns entries of [step, value] into the runs of equal values within a range. */
function runs(entries, from, to) {
  const found = [];
  entries.forEach(([step, value], index) => {
    const run = { value, from: Math.max(step, from), to: Math.min((entries[index + 1]?.[0] ?? Infinity) - 1, to) };
    if (run.from > run.to) return;
    if (found.at(-1)?.value === value) found.at(-1).to = run.to;
    else found.push(run);
  });
  return found;
}

/** A community's first and last step, peak and final size within a range, or null if it did not live then. */
function lifeWithin(life, from, to) {
  const lived = runs(life.sizes, from, to).filter((run) => run.value);
  if (!lived.length) return null;
  const peak = lived.reduce((most, run) => Math.max(most, run.value), 0);
  return { id: life.id, from: lived[0].from, to: lived.at(-1).to, peak, size: sizeAt(life, to) };
}

const succession = (id, from, to) =>
  runs(lives.get(id).leaders, from, to).map((run) => ({ ...run, value: data.communities.names[run.value] }));

/** A node's stays in communities, and outside the graph, from the first step on. */
function staysOf(number, from, to) {
  const flat = data.paths.changes[number];
  const entries = Array.from({ length: flat.length / 2 }, (_, index) => flat.slice(2 * index, 2 * index + 2));
  return runs([[0, ABSENT], ...entries], from, to);
}

/** The numbers of the nodes whose id holds `text` in any case: those that start with it first, then the shortest. */
function findNodes(text) {
  const wanted = text.toLowerCase();
  const rank = (number) => (foldedNames[number].startsWith(wanted) ? 0 : 1e4) + foldedNames[number].length;
  return [...foldedNames.keys()].filter((number) => foldedNames[number].includes(wanted)).sort((a, b) => rank(a) - rank(b));
}

/** The community that `#12` names, or those that had a matching member within the range. */
function findCommunities(text, from, to) {
  if (/^#\d+$/.test(text)) return new Set([Number(text.slice(1))]);
  const found = findNodes(text).flatMap((number) => staysOf(number, from, to).map((stay) => stay.value));
  const leads = (run) => run.value.toLowerCase().includes(text.toLowerCase());
  const led = data.paths.complete ? [] : [...lives.keys()].filter((id) => succession(id, from, to).some(leads));
  return new Set([...found, ...led].filter((id) => id !== ABSENT));
}
