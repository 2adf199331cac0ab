# Keeps the default branch's stored trials fresh for benchgate-compare.yml, whose runs can read this one's cache.
# A run pays only if the agent or the suite has changed, or the trials are half-way to expiry.
name: Benchgate baseline

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

concurrency: benchgate-baseline

jobs:
  baseline:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    env:
      BENCHGATE_DATA_DIR: /home/runner/benchgate-data
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      # Node's major version is one of a trial's conditions, so keep it the same in both workflows.
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false

      - name: Install Benchgate and its sandbox
        env:
          SOURCE: ${{ vars.BENCHGATE_SOURCE }}
        run: |
          sudo apt-get update && sudo apt-get install -y bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          npm install --prefix "$RUNNER_TEMP/benchgate" "${SOURCE:?Set the variable BENCHGATE_SOURCE to a git URL of Benchgate}"
          echo "$RUNNER_TEMP/benchgate/node_modules/.bin" >> "$GITHUB_PATH"

      - name: Restore stored trials
        uses: actions/cache/restore@v4
        with:
          path: |
            /home/runner/benchgate-data/benchgate.db*
            /home/runner/benchgate-data/blobs
          key: benchgate-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: benchgate-

      - name: Run the baseline
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
        run: exec benchgate baseline

      - name: Save stored trials
        if: always()
        uses: actions/cache/save@v4
        with:
          path: |
            /home/runner/benchgate-data/benchgate.db*
            /home/runner/benchgate-data/blobs
          key: benchgate-${{ github.run_id }}-${{ github.run_attempt }}
