.PHONY: page browser lint-page

PAGE_MODULES := web/node_modules/.package-lock.json
PAGE_SOURCES := $(shell find web/src -type f) $(wildcard web/*.ts web/*.html) metrics/metrics.yml

$(PAGE_MODULES): web/package-lock.json
	@command -v npm >/dev/null || { echo "Building the dashboard needs Node 20.19 or later, with npm."; exit 1; }
	cd web && npm ci --ignore-scripts --loglevel=error
	touch $@

cityflow_assets/page/index.html: $(PAGE_MODULES) $(PAGE_SOURCES)
	cd web && npm run --silent build

page: cityflow_assets/page/index.html

lint-page: $(PAGE_MODULES)
	cd web && npm run --silent lint

# The tests drive a Chromium on PATH. Without one, root on Debian gets the system's, and anyone
# else gets Playwright's own.
browser: $(INSTALLED)
	@command -v chromium >/dev/null || command -v google-chrome >/dev/null \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq \
			&& DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium >/dev/null; } \
		|| $(BIN)/playwright install chromium
