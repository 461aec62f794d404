import { existsSync } from 'node:fs';
import { chromium } from 'playwright-core';

export const CHROMIUM = process.env.QRELAY_TEST_CHROMIUM ?? '/usr/bin/chromium';
export const hasChromium = existsSync(CHROMIUM);

/** A page, with a list of all that went wrong on it: script errors, and requests to any other host. */
export async function openPage(address: string) {
  const browser = await chromium.launch({ executablePath: CHROMIUM });
  const page = await browser.newPage({ baseURL: address, viewport: { width: 1360, height: 860 } });
  const faults: string[] = [];
  page.setDefaultTimeout(45_000);
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => request.url().startsWith(`${address}/`) || faults.push(request.url()));
  return { page, faults, close: () => browser.close() };
}
