import js from "@eslint/js";

/** src/web/page.rs joins the modules by dropping their `import` lines and the word `export`. */
const NOT_JOINABLE = [
  "ImportDefaultSpecifier", "ImportNamespaceSpecifier", "ImportExpression", "ExportDefaultDeclaration", "ExportAllDeclaration",
  "ExportSpecifier",
];

export default [
  { ignores: ["eslint.config.js"] },
  js.configs.recommended,
  {
    rules: {
      // tsc knows the browser's globals, and checks them.
      "no-undef": "off",
      eqeqeq: "error",
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
      "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }))],
      "no-restricted-syntax": ["error", ...NOT_JOINABLE],
    },
  },
];
