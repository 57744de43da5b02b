import { gzipSync } from "node:zlib";
import { defineConfig, type Plugin } from "vite";
import { metricGate } from "./gate";

const compressEngine: Plugin = {
  name: "compress-engine",
  generateBundle(_, bundle) {
    for (const file of Object.values(bundle)) {
      if (file.type === "asset" && file.fileName.endsWith(".wasm")) {
        const source = gzipSync(file.source);
        this.emitFile({ type: "asset", fileName: `${file.fileName}.gz`, source });
      }
    }
  },
};

export default defineConfig({
  // Relative addresses let the site live under any path of any host.
  base: "./",
  plugins: [metricGate("src", "../metrics/metrics.yml"), compressEngine],
  logLevel: "warn",
  build: {
    outDir: "../cityflow_assets/page",
    emptyOutDir: true,
    // The theme uses light-dark(), which an older target would rewrite.
    cssTarget: "chrome123",
    reportCompressedSize: false,
    chunkSizeWarningLimit: 1000,
    license: { fileName: "licenses.md" },
  },
});
