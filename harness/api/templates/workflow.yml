name: eyechart

on:
  pull_request:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      # What pip installs: eyechart's git URL, or the path of its wheel in this repository.
      # eyechart is not on PyPI, so its bare name would install somebody else's package.
      EYECHART_PACKAGE: ${{ vars.EYECHART_PACKAGE || '@PACKAGE@' }}
    steps:
      - uses: actions/checkout@v4
        with:
          lfs: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install OpenGL, which scenarios need
        run: sudo apt-get update && sudo apt-get install -y libegl1 libgl1 libgl1-mesa-dri libopengl0
      - name: Install eyechart
        run: pip install "${EYECHART_PACKAGE:?Set the repository variable EYECHART_PACKAGE}"
      - name: Check that the baseline is committed
        run: test -f "$BASELINE/manifest.json"
        env:
          BASELINE: '@RESULTS@/baseline'
      - run: eyechart nightly
      - name: Publish the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: eyechart
          path: '@RESULTS@/nightly'
