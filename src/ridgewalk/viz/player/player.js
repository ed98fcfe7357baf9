// Each fragment carries this script, so it declares nothing global and skips players already set up.
document.querySelectorAll(".rw-player:not([data-ready])").forEach(async (root) => {
  "use strict";
  root.dataset.ready = "";
  const film = JSON.parse(root.querySelector("script[type='application/json']").textContent);
  root.querySelector("p").remove(); // it says how to let this script run
  const form = document.createRange().createContextualFragment(film.controls).querySelector("form");
  const { frame, first, back, play, next, last, speed, mode } = form.elements;
  const icon = play.querySelector("path");
  const ICONS = { Play: icon.getAttribute("d"), Pause: "M3 2h4v12H3zM9 2h4v12H9z" };
  const end = film.steps.length - 1;

  const load = ([x, y, src]) =>
    new Promise((resolve) => {
      const image = Object.assign(new Image(), { src, onload: () => resolve([image, x, y]) });
    });
  const still = root.querySelector("img");
  const patches = await Promise.all(film.patches.map((each) => Promise.all(each.map(load))));
  const { width, height } = patches[0][0][0];
  const canvas = Object.assign(document.createElement("canvas"), { width, height, tabIndex: 0 });
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", still.alt);
  const context = canvas.getContext("2d");

  let shown = -1;
  let direction = 1;
  let timer = null;

  // A frame is patches over the one before, so going back starts again from the first.
  function show(wanted) {
    const index = Math.max(0, Math.min(end, wanted));
    for (let k = index < shown ? 0 : shown + 1; k <= index; k++) {
      for (const patch of patches[k]) context.drawImage(...patch);
    }
    frame.value = shown = index;
    frame.setAttribute("aria-valuetext", `step ${film.steps[index]}`);
  }

  function setPlaying(playing) {
    clearInterval(timer);
    timer = playing ? setInterval(advance, 1000 / (film.fps * speed.value)) : null;
    const action = playing ? "Pause" : "Play";
    play.title = action;
    play.setAttribute("aria-label", action);
    icon.setAttribute("d", ICONS[action]);
  }

  function advance() {
    if (mode.value !== "reflect" || shown === 0) direction = 1;
    else if (shown === end) direction = -1;
    show(mode.value === "loop" && shown === end ? 0 : shown + direction);
    // A notebook removes the player when its cell is run again.
    if ((mode.value === "once" && shown === end) || !root.isConnected) setPlaying(false);
  }

  function stopAt(index) {
    setPlaying(false);
    show(index);
  }

  play.onclick = canvas.onclick = () => {
    if (timer === null && shown === end && mode.value === "once") show(0);
    setPlaying(timer === null);
  };
  first.onclick = () => stopAt(0);
  back.onclick = () => stopAt(shown - 1);
  next.onclick = () => stopAt(shown + 1);
  last.onclick = () => stopAt(end);
  frame.oninput = () => stopAt(frame.valueAsNumber);
  speed.onchange = () => setPlaying(timer !== null);

  const KEYS = { " ": play, Home: first, ArrowLeft: back, ArrowRight: next, End: last };
  // On a page of its own the player takes the keys at once; among other things, when it has focus.
  const listener = "rwAlone" in document.body.dataset ? document : root;
  listener.onkeydown = (event) => {
    const native = event.target.matches(event.key === " " ? "select, button" : "select");
    if (native || event.altKey || event.ctrlKey || event.metaKey || !KEYS[event.key]) return;
    event.preventDefault();
    event.stopPropagation(); // or the notebook would act on it too
    KEYS[event.key].click();
  };

  show(0);
  still.replaceWith(canvas, form);
});
