// What Python worked out about the problem; see scene.py.

export const scene = JSON.parse(document.getElementById("scene").textContent);
