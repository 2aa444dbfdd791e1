// Everything that has a data-line stands for that line of the source. Choosing one marks all of them.
const [source, optimized] = ["source", "optimized"].map((id) => document.getElementById(id));

function mark(name, within, line) {
  for (const old of document.querySelectorAll(`.${name}`)) old.classList.remove(name);
  for (const twin of within.querySelectorAll(`[data-line="${line}"]`)) twin.classList.add(name);
  return optimized.querySelectorAll(`.${name}`).length;
}

function choose(line, clicked) {
  // A nest that was rebuilt as a whole has all its code at the line of its outer loop.
  const nest = document.getElementById(`L${line}`)?.dataset.nest;
  const own = mark("chosen", document, line);
  const related = mark("related", optimized, nest === line ? 0 : nest);
  document.getElementById("status").textContent =
    `Lines from line ${line}: ${own}` + (related ? `. From its nest as a whole: ${related}` : "");

  const others = [source, optimized].filter((pane) => !pane.contains(clicked));
  for (const pane of others) {
    const first = pane.querySelector(".chosen") ?? pane.querySelector(".related");
    if (first) pane.scrollTop = first.offsetTop - pane.clientHeight / 4;
  }
  if (others.length === 2) document.getElementById("code").scrollIntoView();
}

document.addEventListener("click", (event) => {
  const clicked = event.target.closest("[data-line]");
  if (!clicked) return;
  event.preventDefault();
  choose(clicked.dataset.line, clicked);
});

const linked = /^#L(\d+)$/.exec(location.hash);
if (linked) choose(linked[1], null);
