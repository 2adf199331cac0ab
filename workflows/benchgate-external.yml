# Your own benchmark as Benchgate's runner, for `runner: external`. See docs/workflows.md.
#
# Only the job `relay` may prove who it is, and it runs none of the PR's code.
name: Benchgate external runner
# The App finds a run that it has already started by the ticket in this name.
run-name: Benchgate ${{ inputs.head }} ${{ inputs.ticket }}

on:
  workflow_dispatch:
    inputs:
      base: { description: The package and version of base, required: true }
      head: { description: The package and version of head, required: true }
      registry: { description: The registry that has them, required: true }
      agents: { description: Each side's run command and env and model as JSON, required: true }
      target: { description: The policy's target, required: true }
      ticket: { description: Names this request, required: true }
      relay: { description: Where the results go, required: true }

permissions: {}

jobs:
  benchmark:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false

      - name: Install both builds
        env:
          BASE: ${{ inputs.base }}
          HEAD: ${{ inputs.head }}
          REGISTRY: ${{ inputs.registry }}
          TOKEN: ${{ secrets.BENCHGATE_NPM_READ_TOKEN }}
        run: |
          export NPM_CONFIG_USERCONFIG="$RUNNER_TEMP/npmrc"
          echo "${REGISTRY#*:}:_authToken=$TOKEN" > "$NPM_CONFIG_USERCONFIG"
          npm install --ignore-scripts --registry "$REGISTRY" --prefix "$RUNNER_TEMP/base" "$BASE"
          npm install --ignore-scripts --registry "$REGISTRY" --prefix "$RUNNER_TEMP/head" "$HEAD"
          rm "$NPM_CONFIG_USERCONFIG"

      # Put your own command here. It must write results for the agents, files or folders named base and head.
      # Head's build and its part of AGENTS come from the PR, so run it in a sandbox of yours.
      - name: Benchmark
        env:
          AGENTS: ${{ inputs.agents }}
          TARGET: ${{ inputs.target }}
        run: ./benchmark --base "$RUNNER_TEMP/base" --head "$RUNNER_TEMP/head" --out "$RUNNER_TEMP/results"

      - uses: actions/upload-artifact@v4
        with:
          name: results
          path: ${{ runner.temp }}/results

  relay:
    needs: benchmark
    # After a failed benchmark it sends nothing, so that the check says `error` at once.
    if: always()
    runs-on: ubuntu-24.04
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        if: needs.benchmark.result == 'success'
        with:
          name: results
          path: results

      - name: Send the results
        env:
          RELAY: ${{ inputs.relay }}
        run: |
          mkdir -p results && tar -cf results.tar -C results .
          token=$(curl -sS --fail --get --data-urlencode "audience=$RELAY" \
            -H "Authorization: Bearer $ACTIONS_ID_TOKEN_REQUEST_TOKEN" "$ACTIONS_ID_TOKEN_REQUEST_URL" | jq -r .value)
          curl -sS --fail-with-body --retry 8 --retry-connrefused -H "Authorization: Bearer $token" --data-binary @results.tar "$RELAY"
