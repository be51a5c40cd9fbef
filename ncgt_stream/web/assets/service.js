// The explorer's line to the service: the token, the questions, and plain word when the answers stop.
"use strict";

const PATIENCE = 3000;
const TOKEN = "ncgt-token";
const timeOfDay = (date) => date.toISOString().slice(11, 19);
let answeredAt = null;

class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

async function ask(path, query = {}) {
  const token = sessionStorage.getItem(TOKEN);
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const signal = AbortSignal.timeout(30_000);
  const silence = () => Promise.reject(new Refusal(0, "it does not answer"));
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { headers, signal }).catch(silence);
  const answer = await response.json().catch(silence);
  if (!response.ok) throw new Refusal(response.status, answer.detail);
  return answer;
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
      if (mine === round) showTrouble(error);
    }
    const rest = Math.min(restFactor * (performance.now() - started), 5000 * seconds);
    if (mine === round) timer = setTimeout(run, Math.max(1000 * seconds, rest));
  };
}

/** Waits for answers, and says so if they are slow in coming. */
async function watched(answers) {
  const timer = setTimeout(() => showTrouble(new Refusal(0, "it does not answer")), PATIENCE);
  const answered = await answers.finally(() => clearTimeout(timer));
  answeredAt = new Date();
  return answered;
}

function showNotice(text, { stale = false } = {}) {
  document.body.classList.toggle("stale", stale);
  byId("notice").hidden = !text;
  show(byId("notice"), text);
}

function showTrouble(error) {
  if (!(error instanceof Refusal)) return console.error(error);
  const locked = error.status === 401;
  Object.assign(byId("status"), { className: "", textContent: locked ? "locked" : "not live" });
  if (locked) {
    if (sessionStorage.getItem(TOKEN)) byId("login-note").textContent = "That token was refused.";
    sessionStorage.removeItem(TOKEN);
    showNotice("");
    return showLogin(true);
  }
  const shown = answeredAt ? ` What is shown is from ${timeOfDay(answeredAt)} UTC.` : "";
  showNotice(`The service is not live: ${error.message}.${shown} Trying again.`, { stale: true });
}

function showLogin(shown) {
  byId("login").hidden = !shown;
  byId("main").hidden = byId("search").hidden = shown;
  if (shown) byId("token").focus();
}

function useToken(token) {
  sessionStorage.setItem(TOKEN, token);
  byId("token").value = "";
  showLogin(false);
}
