// Headless Chromium, for the test and the benchmark of `memssa view`.
import { execSync } from "node:child_process";

import { chromium } from "playwright-core";

/** Starts `$CHROMIUM`, or else the `chromium` on `PATH`. */
export function launch() {
  const executablePath = process.env.CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"] });
}
