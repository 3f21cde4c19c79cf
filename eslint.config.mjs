import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "**/vendor/"] },
  js.configs.recommended,
  { files: ["**/*.mjs"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  // The page's scripts share one scope, whose names tsc checks.
  { files: ["**/page/*.js"], languageOptions: { sourceType: "script" }, rules: { "no-undef": "off" } },
];
