// The live map: a bubble for each community, pulled together by its ties.
// Bubbles keep their places between updates. One that splits off starts inside its parent, and one that
// merges sinks into its heir. The motion cools and stops, so a quiet map costs nothing.
"use strict";

const MAP_FILL = 0.26;
const MIN_RADIUS = 5;

function svgElement(tag, parent, attributes = {}) {
  const made = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  return setAttributes(made, attributes);
}

function setAttributes(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, value);
  return target;
}

/** A name and its font size within a bubble, or null if it does not fit. A number must not be cut. */
function fitted(name, radius, mayCut) {
  const fitting = (1.75 * radius * 10) / swatch.measureText(name).width;
  const fontSize = Math.min(15, Math.max(9.5, Math.min(fitting, radius / 2.5)));
  const letters = Math.floor((name.length * fitting) / fontSize + 1e-9);
  return letters >= Math.min(mayCut ? 6 : Infinity, name.length) ? { name: shorten(name, letters), fontSize } : null;
}

class CommunityMap {
  constructor(svg) {
    this.svg = svg;
    this.lineLayer = svgElement("g", svg);
    this.bubbleLayer = svgElement("g", svg);
    this.bubbles = new Map();
    this.leaving = new Set();
    this.ties = [];
    this.heat = 0;
    this.chosen = null;
    this.hovered = null;
    new ResizeObserver(() => this.shown && this.update(this.shown, [], 0.6)).observe(svg.parentElement);
  }

  /** `events` are the lifecycle events since the last update. */
  update(map, events, heat = 0) {
    this.shown = map;
    ({ width: this.width, height: this.height } = this.svg.getBoundingClientRect());
    if (!this.width) return;
    setAttributes(this.svg, { viewBox: [-this.width / 2, -this.height / 2, this.width, this.height].join(" ") });
    const first = !this.bubbles.size;
    const present = new Set(map.communities.map((community) => community.id));
    const changed = map.communities.filter(({ id }) => !this.bubbles.has(id));
    for (const { id } of changed) this.add(id, events);
    for (const bubble of this.bubbles.values()) {
      if (!present.has(bubble.id)) changed.push(this.retire(bubble, events));
    }
    const resized = this.resize(map.communities);
    this.connect(map.ties);
    for (const event of events) this.ripple(event);
    this.highlight();
    if (first || matchMedia("(prefers-reduced-motion)").matches) {
      for (this.heat = first ? 1 : 0.1; this.heat > 0.004; ) this.tick();
    }
    this.heat = Math.max(this.heat, heat, changed.length && !first ? 0.25 : 0, resized ? 0.03 : 0);
    this.animate();
  }

  forget() {
    this.bubbleLayer.replaceChildren();
    this.bubbles.clear();
    this.leaving.clear();
    this.connect([]);
  }

  add(id, events) {
    const split = events.findLast((event) => event.kind === "split" && id in event.after);
    const parent = split && this.bubbles.get(Number(Object.keys(split.before)[0]));
    const [angle, reach] = [(id * id * 0.618) % (2 * Math.PI), parent ? 6 : 0.45 * this.height];
    const link = svgElement("a", this.bubbleLayer, { href: `#community=${id}` });
    link.onpointerenter = link.onfocus = () => this.highlight((this.hovered = id));
    link.onpointerleave = link.onblur = () => this.highlight((this.hovered = null));
    this.bubbles.set(id, {
      id,
      link,
      x: (parent?.x ?? 0) + reach * Math.cos(angle),
      y: (parent?.y ?? 0) + reach * Math.sin(angle),
      radius: 0,
      title: svgElement("title", link),
      circle: svgElement("circle", link, { fill: colour(id) }),
      texts: [svgElement("text", link), svgElement("text", link)],
    });
  }

  retire(bubble, events) {
    const merge = events.findLast((event) => event.kind === "merge" && bubble.id in event.before);
    Object.assign(bubble, { heir: merge && this.bubbles.get(merge.community), goal: 0 });
    for (const text of bubble.texts) text.remove();
    if (this.hovered === bubble.id) this.hovered = null;
    this.bubbles.delete(bubble.id);
    return this.leaving.add(bubble);
  }

  /** Area stands for members. Returns whether any bubble changed visibly. */
  resize(communities) {
    const members = total(communities.map((community) => community.size));
    const scale = Math.min(
      Math.sqrt((MAP_FILL * this.width * this.height) / (Math.PI * members)),
      (0.27 * Math.min(this.width, this.height)) / Math.sqrt(communities[0]?.size),
    );
    swatch.font = `600 10px ${getComputedStyle(this.svg).fontFamily}`;
    for (const { id, size, label } of communities) {
      const bubble = this.bubbles.get(id);
      const goal = (bubble.goal = Math.max(MIN_RADIUS, scale * Math.sqrt(size)));
      const [members, names] = [counted(size, "member"), [label === null ? [] : asLabel(label), `#${id}`].flat()];
      const { name = "", fontSize = 10 } = names.map((text) => fitted(text, goal, text === label)).find(Boolean) ?? {};
      const terse = name && names[0] === label && !name.startsWith("#") && goal > 21 ? count(size) : "";
      const lines = [name, name && swatch.measureText(members).width < 1.6 * goal ? members : terse];
      bubble.title.textContent = `#${id}, ${counted(size, "member")}${label === null ? "" : `, led by ${label}`}`;
      bubble.texts.forEach((text, row) => {
        text.textContent = lines[row];
        setAttributes(text, { y: row ? 13 : lines[1] ? 0 : 3, "font-size": row ? 10 : fontSize });
      });
    }
    return [...this.bubbles.values()].some((bubble) => Math.abs(bubble.goal - bubble.radius) > 0.5);
  }

  connect(ties) {
    const strongest = Math.max(...ties.map((tie) => tie.weight));
    const widest = ties.length > 100 ? 4 : 7;
    this.lineLayer.replaceChildren();
    this.ties = ties.map(({ a, b, weight }) => {
      const strength = weight / strongest;
      const line = svgElement("line", this.lineLayer, { "stroke-width": 0.6 + widest * strength ** 2 });
      return { a: this.bubbles.get(a), b: this.bubbles.get(b), strength, line };
    });
  }

  ripple(event) {
    const bubble = this.bubbles.get(event.community);
    if (!bubble) return;
    const attributes = { class: "ripple", r: bubble.goal, style: `stroke: var(--${event.kind})` };
    const ring = svgElement("circle", bubble.link, attributes);
    setTimeout(() => ring.remove(), 2500);
  }

  choose(id) {
    this.chosen = id;
    this.highlight();
  }

  highlight() {
    const focus = this.bubbles.get(this.hovered ?? this.chosen);
    const near = new Set([focus]);
    for (const { a, b, line } of this.ties) {
      if (line.classList.toggle("near", a === focus || b === focus)) near.add(a).add(b);
    }
    for (const bubble of this.bubbles.values()) {
      bubble.link.classList.toggle("near", near.has(bubble));
      bubble.link.classList.toggle("chosen", bubble.id === this.chosen);
    }
    this.svg.classList.toggle("focused", Boolean(focus));
  }

  tick() {
    const bubbles = [...this.bubbles.values()];
    const room = Math.sqrt((this.width * this.height) / bubbles.length);
    const pull = (a, b, amount) => {
      const [dx, dy] = [b.x - a.x || 0.1, b.y - a.y];
      const step = amount / Math.hypot(dx, dy);
      const share = (b.radius ** 2 + 1) / (a.radius ** 2 + b.radius ** 2 + 2);
      [a.x, a.y] = [a.x + dx * step * share, a.y + dy * step * share];
      [b.x, b.y] = [b.x - dx * step * (1 - share), b.y - dy * step * (1 - share)];
    };
    const gap = (a, b) => Math.sqrt((b.x - a.x) ** 2 + (b.y - a.y) ** 2) - a.radius - b.radius;
    for (const { a, b, strength } of this.ties) {
      pull(a, b, this.heat * (0.006 + 0.09 * strength ** 2) * Math.min(gap(a, b), 3 * room));
    }
    bubbles.forEach((a, index) => {
      for (const b of bubbles.slice(index + 1)) {
        const between = gap(a, b);
        if (between > 1.2 * room) continue;
        const crowding = 1 - Math.max(between, 0) / (1.2 * room);
        pull(a, b, 0.3 * Math.min(between - 6, 0) - this.heat * 0.3 * room * crowding ** 2);
      }
    });
    for (const bubble of [...bubbles, ...this.leaving]) {
      bubble.radius += 0.08 * (bubble.goal - bubble.radius);
      const [right, bottom] = [this.width / 2 - bubble.radius - 4, this.height / 2 - bubble.radius - 4];
      const outside = Math.hypot(bubble.x / right, bubble.y / bottom) ** 6;
      const inward = this.heat * (0.002 + (0.1 * outside * room) / this.height);
      const [drift, to] = bubble.heir ? [0.08, bubble.heir] : [Math.min(inward, 0.1), { x: 0, y: 0 }];
      bubble.x = Math.max(-right, Math.min(right, bubble.x + drift * (to.x - bubble.x)));
      bubble.y = Math.max(-bottom, Math.min(bottom, bubble.y + drift * (to.y - bubble.y)));
    }
    this.heat *= 0.975;
  }

  animate() {
    cancelAnimationFrame(this.frame);
    if (this.heat > 0.004) {
      this.tick();
      this.frame = requestAnimationFrame(() => this.animate());
    }
    for (const bubble of [...this.bubbles.values(), ...this.leaving]) {
      bubble.link.setAttribute("transform", `translate(${bubble.x} ${bubble.y})`);
      bubble.circle.setAttribute("r", bubble.radius);
      if (bubble.radius < 1 && this.leaving.delete(bubble)) bubble.link.remove();
    }
    for (const { a, b, line } of this.ties) setAttributes(line, { x1: a.x, y1: a.y, x2: b.x, y2: b.y });
  }
}
