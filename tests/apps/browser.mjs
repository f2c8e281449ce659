// Uses a project in the Chromium on PATH.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { built } from './build.mjs';

const QUIET = ['--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'];
const TIMEOUT = 20_000;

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
  const { chromium } = createRequire(`${built(`${import.meta.dirname}/browser`)}/`)('playwright-core');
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
