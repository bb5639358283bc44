const $ = (id) => document.getElementById(id);
const { key, classes, items } = JSON.parse($("data").textContent);
let rater;
let given = []; // [image, class] pairs, oldest first.
let waiting = []; // The next image is the last.
let shortcuts = {};

const storageKey = () => `uae-bench ${key} ${rater}`;

$("start").onsubmit = (event) => {
  event.preventDefault();
  rater = $("rater").value.trim();
  given = JSON.parse(localStorage.getItem(storageKey()) ?? "[]");
  const done = new Map(given);
  waiting = items
    .filter((item) => !done.has(item.id))
    .map((item) => [Math.random(), item])
    .sort(([a], [b]) => a - b)
    .map(([, item]) => item);
  $("start").hidden = true;
  $("work").hidden = false;
  show();
};

function answer(label) {
  given.push([waiting.pop().id, label]);
  show();
}

function back() {
  if (!given.length) return;
  const [id] = given.pop();
  waiting.push(items.find((item) => item.id === id));
  show();
}

function save() {
  const text = JSON.stringify({ format: 1, rater, answers: Object.fromEntries(given) });
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: `answers-${rater}.json` }).click();
}

function choice(shortcut, name, label) {
  const button = document.createElement("button");
  button.append(Object.assign(document.createElement("kbd"), { textContent: shortcut }), name);
  button.onclick = shortcuts[shortcut.toLowerCase()] = () => answer(label);
  return button;
}

function show() {
  const item = waiting.at(-1);
  shortcuts = { arrowleft: back, backspace: back, s: save };
  $("question").hidden = !item;
  $("finished").hidden = Boolean(item);
  $("back").disabled = $("save").disabled = !given.length;
  $("progress").value = given.length / items.length;
  $("count").textContent = `${given.length} of ${items.length}`;
  if (item) {
    $("picture").src = item.image;
    $("choices").replaceChildren(
      ...item.choices.map((label, at) => choice(String((at + 1) % 10), classes[label], label)),
      choice("N", "none of these", null),
    );
  }
  localStorage.setItem(storageKey(), JSON.stringify(given));
}

$("back").onclick = back;
$("save").onclick = save;
document.onkeydown = (event) => {
  // A key that is held down must not answer for images that nobody has looked at.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  shortcuts[event.key.toLowerCase()]?.();
};
