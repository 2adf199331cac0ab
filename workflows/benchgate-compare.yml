# The gate with no server. Copy this to .github/workflows/, and see docs/workflows.md.
#
# It runs on `pull_request`, which gives a fork no secret. Never change that to `pull_request_target`.
name: Benchgate

on:
  pull_request:
    # `edited` includes a change of the base branch, after which the last verdict must not stand.
    types: [opened, reopened, synchronize, labeled, edited]

permissions: {}

concurrency:
  group: benchgate-${{ github.event.pull_request.number }}
  cancel-in-progress: ${{ github.event.action == 'synchronize' }}

jobs:
  compare:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    env:
      BENCHGATE_DATA_DIR: /home/runner/benchgate-data
      HEAD_SHA: ${{ github.event.pull_request.head.sha }}
      FORK: ${{ github.event.pull_request.head.repo.full_name != github.repository }}
      LABELLED: >-
        ${{ contains(github.event.pull_request.labels.*.name, 'requires-eval-assessment') ||
        contains(github.event.pull_request.labels.*.name, '~requires-eval-assessment') }}
    # A skipped job would count as a pass, so it runs on every pull request.
    steps:
      - name: Refuse a fork
        if: env.FORK == 'true' && env.LABELLED == 'true'
        run: |
          echo "A fork is given no model key. Once you have read this commit, push it to a branch of this repository." | tee -a "$GITHUB_STEP_SUMMARY"
          exit 1

      # The base branch is checked out, and sets the exam. The PR's code runs only in the sandbox.
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.base.ref }}
          fetch-depth: 0
          persist-credentials: false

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

      - name: Ask for the label if the agent changes
        if: env.LABELLED != 'true'
        env:
          NUMBER: ${{ github.event.pull_request.number }}
          TOKEN: ${{ github.token }}
        run: |
          flags=()
          if [ "$FORK" = true ]; then
            # A fork's commit is in no branch of this repository. It is read, and not built.
            git -c http.extraHeader="Authorization: Basic $(printf 'x-access-token:%s' "$TOKEN" | base64 -w0)" fetch origin "refs/pull/$NUMBER/head"
            flags=(--no-build)
          fi
          exec benchgate needs-label --base HEAD --head "$HEAD_SHA" "${flags[@]}"

      - name: Compare
        if: env.LABELLED == 'true'
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
        run: exec benchgate compare --base HEAD --head "$HEAD_SHA" --markdown "$RUNNER_TEMP/verdict.md"

      - name: Save stored trials
        if: always() && env.FORK != 'true' && env.LABELLED == 'true'
        uses: actions/cache/save@v4
        with:
          path: |
            /home/runner/benchgate-data/benchgate.db*
            /home/runner/benchgate-data/blobs
          key: benchgate-${{ github.run_id }}-${{ github.run_attempt }}

      # With no verdict from this run, the latest assessment in the cache is another commit's.
      - name: Write the summary and the report
        id: report
        if: ${{ !cancelled() && env.FORK != 'true' && env.LABELLED == 'true' }}
        run: |
          cat "$RUNNER_TEMP/verdict.md" >> "$GITHUB_STEP_SUMMARY"
          benchgate report --out "$RUNNER_TEMP/benchgate-report.html"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.report.outcome == 'success' }}
        with:
          name: benchgate-report-${{ github.run_attempt }}
          path: ${{ runner.temp }}/benchgate-report.html
