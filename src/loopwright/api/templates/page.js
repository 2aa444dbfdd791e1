// Everything that has a data-line stands for that line of the source. Choosing one marks all of them.
const panes = ["source", "optimized"].map((id) => document.getElementById(id));

function choose(line, clicked) {
  for (const old of document.querySelectorAll(".chosen")) old.classList.remove("chosen");
  for (const twin of document.querySelectorAll(`[data-line="${line}"]`)) twin.classList.add("chosen");
  for (const pane of panes.filter((pane) => !pane.contains(clicked))) {
    const first = pane.querySelector(".chosen");
    if (first) pane.scrollTop = first.offsetTop - pane.clientHeight / 4;
  }
  const count = panes[1].querySelectorAll(".chosen").length;
  document.getElementById("status").textContent = `${count} ${count === 1 ? "line comes" : "lines come"} from line ${line}.`;
  if (!panes.some((pane) => pane.contains(clicked))) document.getElementById("code").scrollIntoView();
}

document.addEventListener("click", (event) => {
  const clicked = event.target.closest("[data-line]");
  if (!clicked) return;
  event.preventDefault();
  choose(clicked.dataset.line, clicked);
});

const linked = /^#L(\d+)$/.exec(location.hash);
if (linked) choose(linked[1], null);
