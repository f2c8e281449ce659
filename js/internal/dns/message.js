// Writes DNS queries and reads their answers (RFC 1035). Reading throws a RangeError for a malformed message.

const { Buffer, asBuffer } = require('internal/buffer/index');

const HEADER_LENGTH = 12;
const MAX_NAME_LENGTH = 255;
const CLASS_INTERNET = 1;
/** The flag that asks the server to find the answer itself. */
const RECURSE = 0x0100;
const IS_ANSWER = 0x8000;

/** Reads a part of a message, from front to back. */
class Reader {
  /** @param {any} message A Buffer. @param {number} at @param {number} end */
  constructor(message, at, end) {
    this.message = message;
    this.at = at;
    this.end = end;
  }

  /** @type {(length?: number) => any} By default, all that is left. */
  bytes(length = this.end - this.at) {
    if (this.at + length > this.end) throw new RangeError('The DNS message ends early');
    this.at += length;
    return this.message.subarray(this.at - length, this.at);
  }

  /** @type {(length: number) => number} */
  number(length) {
    return this.bytes(length).readUIntBE(0, length);
  }

  /** @type {() => string} */
  text() {
    return this.bytes(this.number(1)).toString('latin1');
  }

  texts() {
    const all = [];
    while (this.at < this.end) all.push(this.text());
    return all;
  }

  /** A name may end with a pointer to a name that is earlier in the message. */
  name() {
    const labels = [];
    /** @type {Reader} */
    let reader = this;
    for (let steps = 0; steps <= MAX_NAME_LENGTH; steps++) {
      const length = reader.number(1);
      if (length === 0) return labels.join('.');
      if (length < 0xc0) {
        labels.push(
          reader
            .bytes(length)
            .toString('latin1')
            .replace(/[^!-~]|[.\\]/g, escape),
        );
      } else reader = new Reader(this.message, (length - 0xc0) * 256 + reader.number(1), this.message.length);
    }
    throw new RangeError('A name in the DNS message has no end');
  }
}

/** @param {string} letter Written as in a zone file, so that a label cannot pass for two, or hold a line end. */
const escape = (letter) => `\\${/[.\\]/.test(letter) ? letter : `${letter.charCodeAt(0)}`.padStart(3, '0')}`;

/** @type {Record<string, [number: number, read: (data: Reader) => any]>} */
const RECORDS = {
  A: [1, (data) => data.bytes(4).join('.')],
  NS: [2, (data) => data.name()],
  CNAME: [5, (data) => data.name()],
  SOA: [
    6,
    (data) => ({
      nsname: data.name(),
      hostmaster: data.name(),
      ...Object.fromEntries(['serial', 'refresh', 'retry', 'expire', 'minttl'].map((key) => [key, data.number(4)])),
    }),
  ],
  PTR: [12, (data) => data.name()],
  MX: [15, (data) => ({ priority: data.number(2), exchange: data.name() })],
  TXT: [16, (data) => data.texts()],
  AAAA: [28, (data) => internalBinding('net').parseIp(data.bytes(16).toString('hex').match(/..../g).join(':'))?.[0]],
  SRV: [33, (data) => ({ priority: data.number(2), weight: data.number(2), port: data.number(2), name: data.name() })],
  NAPTR: [
    35,
    (data) => ({
      order: data.number(2),
      preference: data.number(2),
      flags: data.text(),
      service: data.text(),
      regexp: data.text(),
      replacement: data.name(),
    }),
  ],
  TLSA: [
    52,
    (data) => ({
      certUsage: data.number(1),
      selector: data.number(1),
      match: data.number(1),
      data: new Uint8Array(data.bytes()).buffer,
    }),
  ],
  CAA: [257, (data) => ({ critical: data.number(1), [data.text()]: data.bytes().toString('latin1') })],
};
const ANY = 255;

/** @type {(name: string, type: string) => Uint8Array | undefined} None for an invalid name. */
function writeQuery(name, type) {
  const labels = name === '' || name === '.' ? [] : name.replace(/\.$/, '').split('.');
  if (name.length >= MAX_NAME_LENGTH || labels.some((label) => !/^[!-~]{1,63}$/.test(label))) return undefined;
  const numbers = (/** @type {number[]} */ ...all) => Uint8Array.from(all.flatMap((one) => [one >> 8, one & 0xff]));
  return Buffer.concat([
    internalBinding('crypto').randomBytes(2),
    numbers(RECURSE, 1, 0, 0, 0),
    ...[...labels, ''].map((label) => Buffer.from(String.fromCharCode(label.length) + label, 'latin1')),
    numbers(RECORDS[type]?.[0] ?? ANY, CLASS_INTERNET),
  ]);
}

/** @typedef {{ type: string, ttl: number, value: any }} DnsRecord */

/** @type {(bytes: Uint8Array, query: Uint8Array) => { status: number, records: DnsRecord[] }} Skips unknown types. */
function readAnswer(bytes, query) {
  const reader = new Reader(asBuffer(bytes), 2, bytes.length);
  const [flags, questions, answers] = [2, 2, 2, 4].map((length) => reader.number(length));
  const status = flags & 0xf;
  if (status !== 0 && questions === 0) return { status, records: [] };
  const questionOf = (/** @type {Reader} */ one) => `${one.name().toLowerCase()} ${one.number(4)}`;
  const asked = questionOf(new Reader(asBuffer(query), HEADER_LENGTH, query.length));
  if (!(flags & IS_ANSWER) || questions !== 1 || questionOf(reader) !== asked) {
    throw new RangeError('The DNS message does not answer the query');
  }
  const records = [];
  for (let count = 0; count < answers; count++) {
    reader.name();
    const [number, recordClass, ttl, length] = [2, 2, 4, 2].map((size) => reader.number(size));
    const data = new Reader(reader.message, reader.at, reader.at + length);
    reader.bytes(length);
    const type = Object.keys(RECORDS).find((name) => RECORDS[name][0] === number);
    if (type !== undefined && recordClass === CLASS_INTERNET) {
      records.push({ type, ttl, value: RECORDS[type][1](data) });
    }
  }
  return { status, records };
}

module.exports = { readAnswer, writeQuery };
