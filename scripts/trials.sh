# What the scripts that run many trials share: their options, running the trials, and the closing table.
# Sourced, not run. The caller defines `trial FOLDER ARGUMENT...`, which prints one row of tab-separated cells
# whose last is `ok` if all was as expected.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

die() {
  echo "error: $*" >&2
  exit 2
}

# read_options KIND "$@": sets repeat, jobs, out and names.
read_options() {
  repeat=1 jobs=1 out=$root/results/$1-$(date -u +%Y%m%d-%H%M%S) names=()
  shift
  while [ $# -gt 0 ]; do
    case $1 in
      -h | --help) sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" && exit 0 ;;
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
      --repeat | --jobs)
        [[ ${2-} =~ ^[1-9][0-9]{0,3}$ ]] || die "$1 takes a whole number from 1 to 9999."
        if [ "$1" = --repeat ]; then repeat=$2; else jobs=$2; fi
        shift 2
        ;;
      --out)
        [ -n "${2-}" ] || die "--out takes a folder."
        out=$2
        shift 2
        ;;
      -*) die "unknown option '$1'. See $0 --help." ;;
      *)
        names+=("$(basename "$1" .yaml)")
        shift
        ;;
    esac
  done
}

# Sets `prefix` for the stage, and fills or checks `names` from corpus/.
choose_cases() {
  local all name
  case ${STAGE:-cluster} in
    cluster) export prefix= ;;
    local) export prefix=local- ;;
    *) die "STAGE is '$STAGE'; it must be cluster or local." ;;
  esac
  all=$(cd "$root/corpus" && dirname -- */"${prefix}broken.yaml")
  [ ${#names[@]} -gt 0 ] || read -r -a names <<<"${all//$'\n'/ }"
  for name in "${names[@]}"; do
    [ -f "$root/corpus/$name/${prefix}broken.yaml" ] || die "there is no case '$name'. The cases are: ${all//$'\n'/, }."
  done
}

prepare() {
  command -v jq >/dev/null || die "jq is not installed. Run 'sudo apt install jq' or 'brew install jq'."
  [ -z "$(ls -A "$out" 2>/dev/null)" ] || die "$out is not empty. Name a new folder with --out."
  if [ -z "${DRAINGAUGE-}" ]; then
    DRAINGAUGE=$(cd "$root" && cargo build --locked --message-format json-render-diagnostics |
      jq -r 'select(.target.name == "draingauge") | .executable // empty')
  fi
  command -v "$DRAINGAUGE" >/dev/null || die "cannot run '$DRAINGAUGE'. Set DRAINGAUGE to the binary, or unset it."
  mkdir -p "$out"
}

# measure SCENARIO FOLDER [FLAG...]: one run, with its output in FOLDER.log. Sets `status`, and fails if the run
# gave no verdict or an exit code that disagrees with it.
measure() {
  local verdict
  status=0
  "$DRAINGAUGE" run "$1" --out "$2" "${@:3}" </dev/null &>"$2.log" || status=$?
  # This exit code stops xargs.
  [ "$status" != 130 ] || exit 255
  verdict=$(jq -r .verdict "$2/summary.json" 2>/dev/null) || return 1
  [[ $status:$verdict =~ ^(0:pass|1:fail|3:inconclusive)$ ]]
}

# objects FILE: its manifests as JSON, one to a line.
objects() { kubectl create --dry-run=client --validate=false -o json -f "$1" | jq -c 'del(.metadata.namespace)'; }

# patch_manifests FILE PATCH: a strategic merge into the workload among them.
patch_manifests() {
  local object
  objects "$1" | while read -r object; do
    echo ---
    case $(jq -r .kind <<<"$object") in
      Deployment | DaemonSet | StatefulSet) kubectl patch --local -f - -o yaml -p "$2" <<<"$object" ;;
      *) echo "$object" ;;
    esac
  done
}

record() {
  set -euo pipefail
  local folder=$out/$1 row
  shift
  row=$(trial "$folder" "$@")
  echo "$row" >"$folder.row"
  echo "${row//$'\t'/  }" >&2
}

# run_trials HEADING: reads a trial a line, as its folder's name and its arguments. Fails unless every one is ok.
run_trials() {
  local plan rows name
  plan=$(cat)
  export -f trial measure objects patch_manifests record
  export root out DRAINGAUGE
  xargs -P "$jobs" -L 1 bash -c 'record "$@"' record <<<"$plan" || true
  rows=$(while read -r name _; do
    cat "$out/$name.row" 2>/dev/null || printf '%s\tNOT FINISHED\n' "$name"
    rm -f "$out/$name.row"
  done <<<"$plan")
  printf '%s\n%s\n' "$1" "$rows" >"$out/table.tsv"
  echo
  awk -F '\t' '
    NR == FNR { for (i = 1; i <= NF; i++) if (length($i) > width[i]) width[i] = length($i); next }
    { for (i = 1; i < NF; i++) printf "%-" width[i] "s  ", $i; print $NF }
  ' "$out/table.tsv" "$out/table.tsv"
  awk -F '\t' -v out="$out" '
    $NF == "ok" { good++ }
    END { printf "\n%d of %d as expected. Results and logs are in %s\n", good, NR, out; exit good != NR }
  ' <<<"$rows"
}

# The numbers from 1 to --repeat.
rounds() { seq "$repeat"; }
