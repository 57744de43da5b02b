.PHONY: page browser lint-page
page browser lint-page:
