// Clips of audio, and the one player.
//
// A browser seeks in a long MP3 by guessing, so it is never given one: the server cuts a WAV. To play a part,
// we cut that again to the sample. No timer has to stop it, and it loops and slows down at its own pitch.

import { fetched } from "./api.js";

const RATE = 16000;
const HEADER_BYTES = 44;
const MOST_GAIN = 20;

export class Clip {
  /** `url` is a recording's clip route. Times are always seconds in the recording. */
  static async fetch(url, channel, start, end) {
    start = Math.max(start, 0);
    const query = new URLSearchParams({ channel, start: start.toFixed(3), end: end.toFixed(3) });
    return new Clip(await (await fetched(`${url}?${query}`)).arrayBuffer(), start);
  }

  constructor(wav, start) {
    this.header = wav.slice(0, HEADER_BYTES);
    // Field recordings are often very quiet.
    const samples = new Int16Array(wav, HEADER_BYTES);
    const gain = Math.min(MOST_GAIN, 30000 / peak(samples));
    this.samples = gain > 1 ? samples.map((sample) => sample * gain) : samples;
    this.start = start;
    this.end = start + samples.length / RATE;
  }

  between(start, end) {
    return this.samples.subarray(...[start, end].map((time) => Math.max(Math.round((time - this.start) * RATE), 0)));
  }

  /** From 0 to 1. */
  level(start, end) {
    return peak(this.between(start, end)) / 32768;
  }

  wav(start, end) {
    const samples = this.between(start, end);
    const header = new DataView(this.header.slice());
    header.setUint32(4, HEADER_BYTES - 8 + samples.byteLength, true);
    header.setUint32(HEADER_BYTES - 4, samples.byteLength, true);
    return new Blob([header, samples], { type: "audio/wav" });
  }
}

const peak = (samples) => samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 0);

export const audio = new Audio();
let part = {};

export function play(clip, start, end, loop = false) {
  const stale = audio.src;
  part = { clip, start: Math.max(start, clip.start) };
  Object.assign(audio, { loop, src: URL.createObjectURL(clip.wav(start, end)) });
  setTimeout(() => URL.revokeObjectURL(stale), 5000); // It may still be loading.
  // A browser plays nothing before the first key or click, and the next part may interrupt this one.
  audio.play().catch(() => {});
}

/** How far the player is in this clip, or null if it isn't playing it. */
export const timeIn = (clip) => (clip && part.clip === clip && !audio.paused ? part.start + audio.currentTime : null);
