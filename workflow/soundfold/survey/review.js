"use strict";
const page = JSON.parse(document.getElementById("data").textContent);
const LABEL = 3, VERDICT = 4;
const MARKS = { yes: "✓", no: "✗", unsure: "?", other: "→" };
const byId = (id) => document.getElementById(id);
const cards = [...document.querySelectorAll("section")];
const classButtons = [...document.querySelectorAll("button.class")];
const cursor = document.createElement("b");
const key = `soundfold review ${page.id}`;

// `steps` has every answer in the order given, so that undo is to drop the last.
const newState = () => ({ id: Math.random().toString(36).slice(2, 8).padEnd(6, "0"), listener: "", steps: [], at: 0, saves: 0, saved: true });
let state = newState();
try {
  state = JSON.parse(localStorage.getItem(key)) ?? state;
} catch {
  byId("forgetful").hidden = false;
}

const answers = () => new Map(state.steps.map((step) => [step.index, step]));
const audio = () => cards[state.at].querySelector("audio");

const cells = cards.map((_, index) => {
  const cell = byId("strip").appendChild(document.createElement("button"));
  cell.title = `${index + 1}: ${page.rows[index][LABEL]}`;
  cell.tabIndex = -1;
  cell.onclick = () => go(index);
  return cell;
});

function remember() {
  try {
    localStorage.setItem(key, JSON.stringify(state));
  } catch {
    byId("forgetful").hidden = false;
  }
}

function show() {
  const given = answers();
  cards.forEach((card, index) => {
    const step = given.get(index);
    card.hidden = index !== state.at;
    card.querySelector(".said").textContent = step ? (step.other ? `No: ${step.other}` : step.verdict) : "";
    cells[index].className = step ? (step.other ? "other" : step.verdict) : "";
    cells[index].textContent = MARKS[cells[index].className] ?? "";
    cells[index].setAttribute("aria-current", index === state.at);
  });
  cards[state.at].querySelector(".sound").append(cursor);
  const saving = state.saved ? (state.saves ? ` Saved as ${state.file}.` : "") : " Not saved as a table yet.";
  byId("status").textContent = `${given.size} of ${cards.length} answered.${saving}`;
  byId("save").classList.toggle("due", !state.saved && given.size === cards.length);
  byId("listener").value = state.listener;
}

function play() {
  audio().currentTime = 0;
  audio().play().catch(() => {}); // moving on before it has started cancels it
}

function go(index, silently) {
  audio().pause();
  state.at = Math.max(0, Math.min(cards.length - 1, index));
  remember();
  show();
  if (!silently) play();
}

function answer(verdict, other) {
  state.steps.push({ index: state.at, verdict, other });
  state.saved = false;
  const given = answers();
  const next = cards.map((_, step) => (state.at + step) % cards.length).find((index) => !given.has(index));
  go(next ?? state.at, next === undefined);
}

function answerWith(label) {
  const same = label.toLowerCase() === page.rows[state.at][LABEL].toLowerCase();
  answer(same ? "yes" : "no", same ? undefined : label);
}

function undo() {
  if (!state.steps.length) return;
  state.saved = false;
  go(state.steps.pop().index);
}

// As soundfold writes its own tables: no spreadsheet takes a cell for a formula.
function asCell(value) {
  const text = /^'*[=+@-]./s.test(value) ? `'${value}` : String(value);
  return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function save() {
  const rows = [page.header];
  for (const [index, { verdict, other }] of [...answers()].sort((one, two) => one[0] - two[0])) {
    const row = page.rows[index];
    rows.push(row.map((cell, column) => (column === VERDICT ? verdict : cell)));
    if (other) rows.push(row.map((cell, column) => (column < LABEL ? cell : [other, "yes", ""][column - LABEL])));
  }
  const listener = state.listener.replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
  state.saves += 1;
  state.saved = true;
  state.file = ["verdicts", `round${page.round}`, listener, state.id, `save${state.saves}`, "tsv"].filter(Boolean).join(".");
  const text = rows.map((row) => `${row.map(asCell).join("\t")}\n`).join("");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/tab-separated-values" }));
  link.download = state.file;
  link.click();
  remember();
  show();
}

function afresh() {
  if (!state.saved) save();
  state = { ...newState(), at: state.at };
  go(0, true);
}

const actions = {
  yes: () => answer("yes"),
  no: () => answer("no"),
  unsure: () => answer("unsure"),
  back: () => go(state.at - 1),
  skip: () => go(state.at + 1),
  play: () => (audio().paused ? play() : audio().pause()),
  undo,
  save,
  afresh,
};
const KEYS = { y: "yes", n: "no", u: "unsure", z: "undo", backspace: "undo", s: "save", " ": "play", arrowleft: "back", arrowright: "skip" };
for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
for (const button of classButtons) button.onclick = () => answerWith(button.value);

byId("listener").oninput = (event) => {
  state.listener = event.target.value;
  remember();
};

document.addEventListener("keydown", (event) => {
  const pressed = (event.key ?? "").toLowerCase();
  if (event.target instanceof HTMLInputElement) {
    if (event.isComposing || !["enter", "escape"].includes(pressed)) return;
    const label = byId("other").value.trim();
    if (pressed === "enter" && event.target.id === "other" && label) answerWith(label);
    byId("other").value = "";
    event.target.blur();
    return;
  }
  if (event.altKey || ((event.ctrlKey || event.metaKey) && !["z", "s"].includes(pressed))) return;
  const other = pressed === "o" ? () => byId("other").focus() : classButtons[Number(pressed) - 1]?.onclick;
  const action = actions[KEYS[pressed]] ?? other;
  if (!action) return;
  event.preventDefault();
  // A key that is held down must not answer what nobody has heard.
  if (!event.repeat || pressed.startsWith("arrow")) action();
});

// Another tab with this page has answered.
window.addEventListener("storage", (event) => {
  if (event.key === key && event.newValue) {
    state = JSON.parse(event.newValue);
    show();
  }
});
window.addEventListener("beforeunload", (event) => {
  if (!state.saved && !byId("forgetful").hidden) event.preventDefault();
});

(function follow() {
  cursor.hidden = audio().paused;
  cursor.style.left = `${Math.min(100, (100 * audio().currentTime) / audio().dataset.seconds)}%`;
  requestAnimationFrame(follow);
})();
remember();
show();
