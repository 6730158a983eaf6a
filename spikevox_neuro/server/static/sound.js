// The microphone and the speaker.
import { h, working } from "./dom.js";

const decoded = new WeakMap();
let context, playing;

export function decode(blob) {
  if (!decoded.has(blob)) {
    const offline = new OfflineAudioContext(1, 1, 24000);
    decoded.set(blob, blob.arrayBuffer().then((bytes) => offline.decodeAudioData(bytes)));
  }
  return decoded.get(blob);
}

export async function play(blob, start = 0, end = Infinity) {
  context ??= new AudioContext();
  const buffer = await decode(blob);
  playing?.stop();
  playing = new AudioBufferSourceNode(context, { buffer });
  playing.connect(context.destination);
  playing.start(0, Math.max(0, start), Math.min(end, buffer.duration) - Math.max(0, start));
}

export async function microphone() {
  if (!navigator.mediaDevices) throw new Error("The browser allows the microphone only on localhost or HTTPS.");
  // Noise suppression would take the hiss out of s and th.
  const audio = { noiseSuppression: false, echoCancellation: false, autoGainControl: false };
  return navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
    throw new Error(`The microphone cannot be used: ${error.message}.`);
  });
}

// A button that records until it is pressed again, and hands over the Blob.
export function recordButton(label, maxSeconds, done) {
  let recorder, busy;
  const self = h("button", { type: "button", class: "primary record", onclick: press }, `● ${label}`);

  async function press() {
    if (recorder) return recorder.stop();
    if (busy) return;
    busy = true;
    const stream = await working("Opening the microphone…", microphone);
    if (stream) {
      const blob = await record(stream);
      if (self.isConnected) await working("Scoring…", () => done(blob));
    }
    busy = false;
  }

  function record(stream) {
    const pieces = [], began = Date.now();
    recorder = new MediaRecorder(stream, { audioBitsPerSecond: 96000 });
    const tick = () => {
      const seconds = Math.floor((Date.now() - began) / 1000);
      self.textContent = `■ Stop (${seconds} s)`;
      if (!self.isConnected || seconds >= maxSeconds - 1) recorder.stop();
    };
    const timer = setInterval(tick, 250);
    recorder.ondataavailable = (event) => pieces.push(event.data);
    recorder.start();
    self.classList.add("on");
    tick();
    return new Promise((resolve) => {
      recorder.onstop = () => {
        clearInterval(timer);
        stream.getTracks().forEach((track) => track.stop());
        self.textContent = `● ${label}`;
        self.classList.remove("on");
        recorder = null;
        resolve(new Blob(pieces));
      };
    });
  }

  return self;
}
