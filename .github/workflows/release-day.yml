name: Release day

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  actions: write
  contents: write
  pull-requests: write
  statuses: write

concurrency: release-day

jobs:
  pull-request:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0

      # While the pull request is open, runs add to its branch, and so keep what reviewers pushed there.
      # A push with this token starts no workflow, so the last line starts the checks. A pull request does not list
      # such a run, but it lists the statuses of its commit. The gate's is set here, and the checks set their own.
      - name: Pin what is new, and open or update the pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          echo "::stop-commands::$SRANDOM$SRANDOM" # Errors quote headers.
          open=$(gh pr list --head release-day --app github-actions --json number --jq '.[].number')
          if [ "$open" ]; then git switch release-day; else git switch --force-create release-day; fi
          cargo xtask release-day --base "$(git merge-base HEAD "$GITHUB_SHA")" >"$RUNNER_TEMP/body.md" || [ $? = 1 ]
          git add specs generated
          if [ ! -s "$RUNNER_TEMP/body.md" ] || git diff --cached --quiet; then exit 0; fi
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' commit --quiet --message 'Pin new releases'
          git push --force-with-lease origin release-day
          if [ "$open" ]; then gh pr edit "$open" --body-file "$RUNNER_TEMP/body.md"; else gh pr create --head release-day --title 'Pin new releases' --body-file "$RUNNER_TEMP/body.md"; fi
          status() { gh api --silent "repos/{owner}/{repo}/statuses/$(git rev-parse HEAD)" -f context="$1" -f state="$2" -f description="$3"; }
          if cargo xtask regenerate --check; then status Gate success 'No break lacks an acknowledgement'; else status Gate failure 'The description says what to mend'; fi
          status Checks pending 'Started'
          gh workflow run regenerate.yml --ref release-day
