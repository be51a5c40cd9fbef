// What the explorer and the report share: numbers, text and colours.
"use strict";

const KINDS = ["birth", "death", "merge", "split", "scatter", "regroup", "growth", "shrinkage"];

const byId = (id) => document.getElementById(id);
const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const count = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 }).format;
const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.1 ? 1 : 0)}%`;
const total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);

/** A bare number beside a size or a count would be taken for another. */
const asLabel = (name) => (/^-?\d+$/.test(name) ? `node ${name}` : name);

/** Cuts out the middle, as ids often share their start. */
function shorten(text, length) {
  const [letters, tail] = [[...text], Math.floor(length / 2)];
  if (letters.length <= length) return text;
  return [...letters.slice(0, length - tail - 1), "…", ...letters.slice(-tail)].join("");
}

const swatch = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
const mixed = new Map();

/** A community's colour depends on its id alone. The steps in lightness and hue keep any 60 consecutive ids apart. */
function colour(id, opacity = 1) {
  if (id < 0) return `rgba(150, 158, 175, ${0.55 * opacity})`;
  const lightness = Math.round(63 + 26 * ((0.45 + id * 0.515) % 1));
  const shade = `oklch(${lightness}% 0.135 ${Math.round(255 + id * 112.573) % 360})`;
  if (!mixed.has(shade)) {
    // Equal steps in OKLCH look equal. A canvas turns it into RGB, which plotly can read.
    swatch.fillStyle = shade;
    swatch.fillRect(0, 0, 1, 1);
    mixed.set(shade, swatch.getImageData(0, 0, 1, 1).data.slice(0, 3).join(", "));
  }
  return `rgba(${mixed.get(shade)}, ${opacity})`;
}

const onThemeChange = (redraw) => matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
