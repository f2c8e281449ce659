// Uses a project in the Chromium on PATH.
import { on } from 'node:events';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { built } from './build.mjs';

const QUIET = ['--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'];
const TIMEOUT = 20_000;

const requireClient = (name) => createRequire(`${built(`${import.meta.dirname}/browser`)}/`)(name);

/** Each step starts on the home page. */
const STEPS = {
  // A click before hydration does nothing, so it clicks until one counts.
  async count(page) {
    const button = page.getByRole('button', { name: 'Count' });
    for (const end = Date.now() + TIMEOUT; (await button.textContent()) === 'Count 0'; await page.waitForTimeout(100)) {
      if (Date.now() > end) throw new Error('the page did not hydrate');
      await button.click();
    }
  },
  async navigate(page) {
    await page.getByRole('link', { name: 'About' }).click();
    await page.getByRole('heading', { name: 'About us' }).waitFor();
    await page.goBack();
  },
  // The page and a client of the package `ws` hear each other.
  async chat(page) {
    const { WebSocket } = requireClient('ws');
    const { host, port } = new URL(page.url());
    const other = new WebSocket(`ws://127.0.0.1:${port}/room?name=Ada`, { headers: { host } });
    const messages = on(other, 'message', { signal: AbortSignal.timeout(TIMEOUT) });
    try {
      await page.getByRole('textbox').fill('<b>Héllo</b>');
      await page.getByRole('button', { name: 'Send' }).click({ trial: true });
      await messages.next();
      await page.getByRole('button', { name: 'Send' }).click();
      for await (const [message] of messages) if (JSON.parse(message).text === '<b>Héllo</b>') break;
      other.send('<i>Good day</i>');
      await page.getByText('Ada: <i>Good day</i>').waitFor();
    } finally {
      other.close();
    }
    await page.getByText('Ada: has left').waitFor();
  },
  // Socket.IO's own client starts by polling, and then moves to a WebSocket.
  async socketIO(page) {
    await page.addScriptTag({ url: '/socket.io/socket.io.js' });
    const talk = (timeout) => new Promise((resolve, reject) => {
      const [ada, grace] = ['Ada', 'Grace'].map((name) => globalThis.io({ query: { name }, forceNew: true }));
      const upgrades = [ada, grace].map(({ io }) => new Promise((done) => io.engine.once('upgrade', done)));
      void Promise.all(upgrades).then(() => ada.emit('say', 'Héllo'));
      grace.on('said', ({ name, text }) => {
        if (text === 'Héllo') ada.disconnect();
        if (name === 'Ada' && text === 'has left') resolve();
      });
      setTimeout(reject, timeout, new Error('the two clients did not hear each other'));
    });
    await page.evaluate(talk, TIMEOUT);
  },
  async signIn(page) {
    await page.getByRole('textbox').fill('Grace');
    await page.getByRole('button', { name: 'Sign in' }).click();
    await page.getByRole('heading', { name: 'Welcome Grace' }).waitFor();
  },
};

/** Installs Playwright if need be, and finds Chromium. */
export function prepareBrowser() {
  const candidates = process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, 'chromium'));
  const executablePath = candidates.find((file) => fs.existsSync(file));
  if (!executablePath) throw new Error('chromium is not on PATH');
  const { chromium } = requireClient('playwright-core');
  return () => chromium.launch({ executablePath, args: QUIET, handleSIGINT: false, handleSIGTERM: false });
}

/** Throws if a step fails, or if the page reports an error. */
export async function browse(launch, origin, steps) {
  const [browser, errors] = [await launch(), []];
  let step = 'open';
  try {
    const page = await browser.newPage();
    page.setDefaultTimeout(TIMEOUT);
    page.on('pageerror', (error) => errors.push(error.message));
    page.on('console', (message) => {
      if (message.type() === 'error') errors.push(`${message.text()} at ${message.location().url}`);
    });
    const response = await page.goto(origin);
    if (!response.ok()) throw new Error(`status ${response.status()}`);
    for (step of steps) await STEPS[step](page);
  } catch (error) {
    errors.unshift(`${step}: ${error.message.split('\n')[0]}`);
  } finally {
    await browser.close();
  }
  if (errors.length > 0) throw new Error(errors.join('; '));
}
