name: draingauge
description: Fails the job if a workload loses requests when its pods stop, or loses more than a baseline did.

inputs:
  scenario:
    description: The scenario file. With none, `draingauge check` is run on the chart, the image or the arguments.
    default: ""
  chart:
    description: A Helm chart to install and check, in place of a scenario.
    default: ""
  values:
    description: The chart's values files, one a line.
    default: ""
  args:
    description: Further arguments of `draingauge run` or `check`. Quotes group words, and nothing is expanded.
    default: ""
  baseline:
    description: A committed summary.json, or a folder of results. With one, a gate that it broke too may stay broken, if nothing got worse.
    default: ""
  repeat:
    description: How many times to take the scenario's steps.
    default: "1"
  images:
    description: Images of the runner's Docker to load into kind, separated by spaces or lines.
    default: ""
  cluster:
    description: "`new` starts a three-node kind cluster and deletes it after. `existing` starts none."
    default: new
  binary:
    description: A draingauge to use. By default it is built from the action's own source.
    default: ""
  artifact:
    description: The name under which the results are uploaded, in which `*` becomes a random word. With an empty one they are not.
    default: draingauge-*

outputs:
  results:
    description: The folder of the results.
    value: ${{ steps.run.outputs.results }}
  exit-code:
    description: 0 pass, 1 fail or worse, 2 bad input, 3 inconclusive, 4 the harness or cluster broke.
    value: ${{ steps.run.outputs.exit-code }}

# Inputs reach the scripts only as variables: pasted into one, a file's name could run as code.
runs:
  using: composite
  steps:
    - name: Check the inputs
      id: inputs
      shell: bash
      env:
        CLUSTER: ${{ inputs.cluster }}
        SCENARIO: ${{ inputs.scenario }}
        BASELINE: ${{ inputs.baseline }}
        CHART: ${{ inputs.chart }}
        VALUES: ${{ inputs.values }}
        ARGS: ${{ inputs.args }}
      run: |
        refuse() { echo "::error::$1" && exit 2; }
        [[ $CLUSTER = new || $CLUSTER = existing ]] || refuse "cluster must be new or existing."
        [[ -n $SCENARIO$CHART$ARGS ]] || refuse "give a scenario, a chart, or the args of draingauge check."
        [[ -z $SCENARIO || -z $CHART ]] || refuse "scenario and chart exclude each other. A scenario names its chart in target.helm."
        [[ -z $VALUES || -n $CHART ]] || refuse "values are for a chart, and there is none."
        xargs true <<<"$ARGS" || refuse "args has a quote that is not closed."
        [[ -z $SCENARIO || -f $SCENARIO ]] || refuse "scenario names no file. Is the repository checked out?"
        [[ -z $BASELINE || -e $BASELINE ]] || refuse "baseline names no file or folder."

    - name: Build draingauge
      if: inputs.binary == ''
      shell: bash
      run: |
        rustup toolchain install 1.95 --profile minimal
        cargo +1.95 install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/draingauge" \
          --target-dir "$RUNNER_TEMP/draingauge-build"

    - name: Start kind
      id: kind
      if: inputs.cluster == 'new'
      shell: bash
      run: |
        "$GITHUB_ACTION_PATH/kind/up"

    - name: Load the images
      if: inputs.images != '' && inputs.scenario != ''
      shell: bash
      env:
        CLUSTER: ${{ inputs.cluster }}
        IMAGES: ${{ inputs.images }}
      run: |
        if [[ $CLUSTER = new ]]; then eval "$("$GITHUB_ACTION_PATH/kind/env")"; fi
        context=$(kubectl config current-context)
        read -ra images <<<"${IMAGES//$'\n'/ }"
        kind load docker-image --name "${context#kind-}" -- "${images[@]}"

    - name: Run the scenario
      id: run
      shell: bash
      env:
        CLUSTER: ${{ inputs.cluster }}
        SCENARIO: ${{ inputs.scenario }}
        BASELINE: ${{ inputs.baseline }}
        REPEAT: ${{ inputs.repeat }}
        BINARY: ${{ inputs.binary }}
        CHART: ${{ inputs.chart }}
        VALUES: ${{ inputs.values }}
        IMAGES: ${{ inputs.images }}
        ARGS: ${{ inputs.args }}
        ARTIFACT: ${{ inputs.artifact }}
      run: |
        if [[ $CLUSTER = new ]]; then eval "$("$GITHUB_ACTION_PATH/kind/env")"; fi
        draingauge=${BINARY:-$RUNNER_TEMP/draingauge/bin/draingauge}
        results=$(mktemp -d "$RUNNER_TEMP/draingauge-results.XXXXXX")
        echo "results=$results" >>"$GITHUB_OUTPUT"
        # A workflow's artifacts share one space of names, across its jobs and their matrices.
        artifact=${ARTIFACT//$'\n'/}
        echo "artifact=${artifact//\*/${results##*.}}" >>"$GITHUB_OUTPUT"

        words=()
        if [[ -z $SCENARIO ]]; then
          verb=check
          if [[ -n $CHART ]]; then words+=("--chart=$CHART"); fi
          while read -r file; do if [[ -n $file ]]; then words+=("--values=$file"); fi; done <<<"$VALUES"
          read -ra images <<<"${IMAGES//$'\n'/ }"
          for image in "${images[@]}"; do words+=("--image=$image"); done
        else
          verb=run
        fi
        if [[ $ARGS = *[![:space:]]* ]]; then
          while IFS= read -r -d '' word; do words+=("$word"); done < <(xargs printf '%s\0' <<<"$ARGS")
        fi
        if [[ -n $SCENARIO ]]; then words+=(-- "$SCENARIO"); fi

        # The summary quotes the server under test, whose words must not be taken for the runner's commands.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        code=0
        "$draingauge" "$verb" --repeat="$REPEAT" --out="$results" "${words[@]}" || code=$?
        if [[ -n $BASELINE && $code -le 1 ]]; then
          code=0
          "$draingauge" compare --out="$results" -- "$BASELINE" "$results" || code=$?
        fi
        echo "::$token::"

        for page in "$results"/{compare,summary}.md; do
          if [[ -f $page ]]; then cat "$page" - <<<"" >>"$GITHUB_STEP_SUMMARY"; fi
        done
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"
        exit "$code"

    - name: Keep the results
      if: always() && inputs.artifact != '' && steps.run.outputs.results != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ steps.run.outputs.artifact }}
        path: ${{ steps.run.outputs.results }}

    - name: Delete the cluster
      if: always() && steps.kind.outcome != 'skipped'
      shell: bash
      run: |
        "$GITHUB_ACTION_PATH/kind/down"
