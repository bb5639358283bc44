const $ = (id) => document.getElementById(id);
const { key, classes, cases } = JSON.parse($("data").textContent);
const DOUBLE_CLICK_MS = 500;
const order = cases.map((_, at) => [Math.random(), at]).sort(([a], [b]) => a - b).map(([, at]) => at);
let rater; // Their name and number.
let current; // The case that is shown.
let shownAt = 0;
let shortcuts = {};

// Each answer has its own entry, so that two tabs never write over each other.
const entry = (...parts) => JSON.stringify(["uae-bench", key, ...parts]);
const stored = (name) => JSON.parse(localStorage.getItem(name));
const raterEntry = (name) => entry("rater", name.toLowerCase());
const answerEntry = (name, at) => entry("answer", name.toLowerCase(), at);

function answersOf(name) {
  const found = cases.map((_, at) => stored(answerEntry(name, at))).filter(Boolean);
  return found.sort((a, b) => a.time - b.time);
}

// A rater sees one version of each case, and the next number sees the next.
function imageOf(at) {
  const { versions } = cases[at];
  return versions[(rater.number - 1) % versions.length];
}

function begin(name, number) {
  rater = stored(raterEntry(name)) ?? { name, number };
  localStorage.setItem(raterEntry(name), JSON.stringify(rater));
  $("start").hidden = true;
  $("work").hidden = false;
  show();
}

function answer(label) {
  const given = { at: current, image: imageOf(current).id, label, time: Date.now() };
  localStorage.setItem(answerEntry(rater.name, current), JSON.stringify(given));
  show();
}

function back() {
  const last = answersOf(rater.name).at(-1);
  if (!last) return;
  localStorage.removeItem(answerEntry(rater.name, last.at));
  current = last.at;
  show();
}

function save() {
  const answers = Object.fromEntries(answersOf(rater.name).map((each) => [each.image, each.label]));
  const text = JSON.stringify({ format: 1, rater: rater.name, answers });
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: `answers-${rater.name}.json` }).click();
}

function choice(shortcut, name, label) {
  const button = document.createElement("button");
  button.append(Object.assign(document.createElement("kbd"), { textContent: shortcut }), name);
  shortcuts[shortcut.toLowerCase()] = () => answer(label);
  // The second half of a double click would answer for the next image, unseen.
  button.onclick = () => performance.now() - shownAt > DOUBLE_CLICK_MS && answer(label);
  return button;
}

function show() {
  const done = new Set(answersOf(rater.name).map((each) => each.at));
  current = [current, ...order].find((at) => at !== undefined && !done.has(at));
  shownAt = performance.now();
  shortcuts = { arrowleft: back, backspace: back, s: save };
  $("question").hidden = current === undefined;
  $("finished").hidden = current !== undefined;
  $("back").disabled = $("save").disabled = !done.size;
  $("progress").value = done.size / cases.length;
  $("count").textContent = `${done.size} of ${cases.length}`;
  if (current === undefined) return;
  $("picture").src = imageOf(current).image;
  $("choices").replaceChildren(
    ...cases[current].choices.map((label, at) => choice(String((at + 1) % 10), classes[label], label)),
    choice("N", "none of these", null),
  );
}

function offerSavedWork() {
  const prefix = entry("rater").slice(0, -1);
  for (const { name } of Object.keys(localStorage).filter((k) => k.startsWith(prefix)).map(stored)) {
    const textContent = `Go on as ${name}: ${answersOf(name).length} of ${cases.length} are saved`;
    const button = Object.assign(document.createElement("button"), { type: "button", textContent });
    button.onclick = () => begin(name);
    $("saved").append(button);
  }
}

$("start").onsubmit = (event) => {
  event.preventDefault();
  begin($("rater").value.trim(), $("number").valueAsNumber || 1 + Math.floor(Math.random() * 1e6));
};
$("back").onclick = (event) => event.detail < 2 && back();
$("save").onclick = save;
window.onstorage = () => rater && show();
document.onkeydown = (event) => {
  // A key that is held down must not answer for images that nobody has looked at.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  shortcuts[event.key.toLowerCase()]?.();
};
offerSavedWork();
