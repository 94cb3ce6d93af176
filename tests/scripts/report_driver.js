// Appended to a report by report_test.sh: uses the page as a person would, and writes down what happened.
{
  const say = (text) => append(document.body, "p", `result: ${text}`);
  const pixelsOf = (canvas) =>
    new Uint32Array(
      canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer,
    );
  const box = map.getBoundingClientRect();
  const centre = { clientX: box.left + box.width / 2, clientY: box.top + box.height / 2 };

  say(`blocks drawn ${pixelsOf(map).some((pixel) => palette.includes(pixel))}`);
  say(`background ${getComputedStyle(document.body).backgroundColor}`);
  const before = pixelsOf(map);
  map.dispatchEvent(new WheelEvent("wheel", { deltaY: -700, ...centre }));
  const start = performance.now();
  draw();
  say(`frame ${Math.round(performance.now() - start)} ms`);
  say(
    `zoomed ${times.length < data.events / 2 && pixelsOf(map).some((pixel, i) => pixel !== before[i])}`,
  );
  map.dispatchEvent(new PointerEvent("pointermove", centre));
  say(`tip ${!tip.hidden && tip.textContent !== ""}`);
  document.getElementById("reset").click();
  say(`reset ${times.length === data.events}`);
  say(
    `injected ${document.querySelectorAll("img").length + document.querySelectorAll("b").length}`,
  );
}
