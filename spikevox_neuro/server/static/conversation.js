// A live conversation with the calculator: the microphone's sound goes up, and replies come back.
import { call, upload } from "./api.js";
import { microphone } from "./sound.js";

const MAX_CHUNKS = 50; // five seconds in one request
const MAX_QUEUED = 300;

// `heard(answer, level)` gets each answer and the sound's peak; `failed(error)` comes after a stop.
export async function converse(user, heard, failed) {
  const stream = await microphone(), context = new AudioContext(), waiting = [];
  let path, sending = false, stopped = false;

  function stop() {
    if (stopped) return;
    stopped = true;
    stream.getTracks().forEach((track) => track.stop());
    context.close();
    if (path) call(path, null, "DELETE").catch(() => {}); // it also ends by itself
  }

  function fail(error) {
    if (stopped) return;
    stop();
    failed(error);
  }

  // One request at a time keeps the sound in order.
  async function send() {
    sending = true;
    while (waiting.length && !stopped) {
      const chunks = waiting.splice(0, MAX_CHUNKS);
      const answer = await upload(`${path}/sound`, new Blob(chunks), {}).catch((error) => {
        if (error.status !== 429) throw error;
        waiting.unshift(...chunks);
      });
      if (!answer) break; // the server is busy; the next chunk tries again
      if (!stopped) heard(answer, chunks.at(-1).reduce((a, b) => Math.max(a, b)) / 32767);
    }
    sending = false;
  }

  try {
    const begun = await call("calculator/conversations", { user, rate: context.sampleRate });
    path = `calculator/conversations/${begun.conversation_id}`;
    await context.audioWorklet.addModule("/static/capture.js");
  } catch (error) {
    stop();
    throw error;
  }
  const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const capture = new AudioWorkletNode(context, "capture", mono);
  capture.port.onmessage = ({ data }) => {
    if (waiting.push(data) > MAX_QUEUED) fail(new Error("The server cannot keep up with the microphone."));
    else if (!sending) send().catch(fail);
  };
  context.createMediaStreamSource(stream).connect(capture);
  stream.getTracks()[0].onended = () => fail(new Error("The microphone was disconnected."));
  return { stop, send: (what, body) => call(`${path}/${what}`, body) };
}
