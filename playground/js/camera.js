// The page's camera, whose frames a worker cannot get for itself.

/** For a visitor who has no camera, or would rather not. */
function testCard() {
  const canvas = Object.assign(document.createElement("canvas"), { width: 640, height: 480 });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const stream = canvas.captureStream(30);
  const paint = (/** @type {number} */ time) => {
    pen.fillStyle = "#124";
    pen.fillRect(0, 0, 640, 480);
    for (let ball = 1; ball < 9; ball++) {
      const [x, y] = [Math.sin((time * ball) / 3000), Math.cos((time * (9 - ball)) / 4000)];
      pen.fillStyle = `hsl(${45 * ball} 80% 60%)`;
      pen.beginPath();
      pen.arc(320 + 250 * x, 240 + 170 * y, 20 + 5 * ball, 0, 2 * Math.PI);
      pen.fill();
    }
    if (stream.active) requestAnimationFrame(paint);
  };
  paint(0);
  return stream;
}

export class Camera {
  #video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
  #stream;

  /** @param {(text: string) => void} print */
  constructor(print) {
    const open = async () => navigator.mediaDevices.getUserMedia({ video: true });
    this.#stream = open().catch((error) => {
      print(`There is no camera (${error.message}), so this is a test card.\n`);
      return testCard();
    });
  }

  async nextFrame() {
    const video = this.#video;
    video.srcObject ??= await this.#stream;
    await video.play();
    await new Promise((resolve) => video.requestVideoFrameCallback(resolve));
    return new VideoFrame(video);
  }

  async close() {
    for (const track of (await this.#stream).getTracks()) track.stop();
  }
}
