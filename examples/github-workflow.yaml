# Copy to .github/workflows/. It assumes that firstfault is among your test requirements, and that your scenarios
# write OTLP trace files to traces/.
name: agent-contracts

on: [pull_request]

permissions:
  contents: read

jobs:
  contracts:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install -r requirements-test.txt
      - run: python -m pytest
      - name: Check the traces
        run: >
          firstfault check traces --contracts contracts --fail-on block
          --compare-to ci/reference-run.jsonl --format junit > contracts.xml
      # The report is redacted. The traces are not, so they stay on the runner.
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: contracts
          path: contracts.xml
          retention-days: 14
