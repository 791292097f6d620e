name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  nightly:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Restore the history
        uses: actions/cache/restore@v4
        with:
          path: results/nightly/history.jsonl
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: history-
      - run: pip install tox
      - run: tox -e nightly
      - name: Keep the history, after a regression too
        if: ${{ !cancelled() }}
        uses: actions/cache/save@v4
        with:
          path: results/nightly/history.jsonl
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Publish the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: nightly
          path: results/nightly
