# Needs "GitHub Actions" as the source in the repository's Settings > Pages.
name: Publish the report

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency: pages

jobs:
  site:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: make report
      - name: Drop the executed notebooks, to which no page links
        run: find reports -name '*.ipynb' -delete
      - uses: actions/upload-pages-artifact@v5
        with:
          path: reports

  publish:
    needs: site
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5
