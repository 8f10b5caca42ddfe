import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  { ignores: ["target", "clients/typescript/{build,dist}", "clients/typescript/src/openapi.ts"] },
  js.configs.recommended,
  { files: ["views/assets/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["clients/typescript/scripts/*.js"], languageOptions: { globals: globals.node } },
  {
    files: ["clients/typescript/**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/no-floating-promises": [
        "error",
        { allowForKnownSafeCalls: [{ from: "package", package: "node:test", name: ["test", "describe"] }] },
      ],
    },
  },
);
