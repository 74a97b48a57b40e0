# Copy to .github/workflows/nightly.yml. Hosted runners differ in hardware, so the baseline judges quality on
# all of them and time only on its own kind. A self-hosted runner gets both every night.
name: Nightly benchmarks

on:
  schedule:
    - cron: "30 2 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Make this night the baseline
        type: boolean
        default: false

concurrency: nightly-benchmarks

permissions:
  contents: read

env:
  SUITE: nightly # a shipped name, or the path of your own file

jobs:
  nightly:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make install
      - name: Restore the earlier nights
        id: history
        uses: actions/cache/restore@v4
        with:
          path: harness-out
          key: nights-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nights-
      - name: Refuse to start a new baseline unasked
        if: steps.history.outputs.cache-matched-key == '' && !inputs.accept
        run: |
          echo "::error::No earlier night was found. Run this workflow by hand with accept to record a baseline."
          exit 1
      - name: Judge tonight
        id: night
        env:
          ACCEPT: ${{ inputs.accept && '--accept' || '' }}
          HARNESS_WEBHOOK: ${{ secrets.HARNESS_WEBHOOK }}
        run: .venv/bin/harness nightly "$SUITE" ${ACCEPT:+"$ACCEPT"}
      - name: Keep the history
        if: always() && steps.night.outcome != 'skipped'
        uses: actions/cache/save@v4
        with:
          path: harness-out
          key: nights-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Summarise
        if: always() && steps.night.outcome != 'skipped'
        run: |
          cat harness-out/nightly/*/summary.md >> "$GITHUB_STEP_SUMMARY"
          .venv/bin/harness report "$SUITE" --to harness-out/nightly/trends.html
      - uses: actions/upload-artifact@v4
        if: always() && steps.night.outcome != 'skipped'
        with:
          name: nightly
          path: harness-out/nightly
