// Play, pause, step and scrub.

import { control, showSlider } from "fields";

// Steps a second. Playback gathers speed, because the late steps of a descent are small.
const speed = (step) => 4 + 0.6 * step;

export function watchPlayback(current, change) {
  let frame;

  function go(step, playing = false) {
    const ended = step >= current().steps;
    change({ step: ended ? Infinity : Math.max(step, 0), playing: playing && !ended });
  }

  function play(position, before) {
    frame = requestAnimationFrame((now) => {
      if (!current().playing) return;
      // A slow frame or a hidden tab slows playback down, and does not make it jump.
      const seconds = Math.min((now - (before ?? now)) / 1000, 0.25);
      const next = position + speed(position) * seconds;
      if (Math.floor(next) !== current().step) go(Math.floor(next), true);
      play(next, now);
    });
  }

  control("play").onclick = () => {
    const { step, steps, playing } = current();
    cancelAnimationFrame(frame);
    go(step < steps ? step : 0, !playing);
    play(current().step);
  };
  control("back").onclick = () => go(current().step - 1);
  control("forward").onclick = () => go(current().step + 1);
  control("step").oninput = () => go(control("step").valueAsNumber);
}

export function showPlayback({ step, steps, playing }) {
  control("play").textContent = playing ? "Pause" : "Play";
  control("step").max = steps;
  showSlider("step", step, `step ${step}`);
  control("step-value").textContent = `step ${step}`;
}
