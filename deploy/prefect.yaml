# Runs a site's flows from a process work pool on an existing Prefect server, without `serve`.
# The worker needs Stopewatch installed and the site on a local disk. See docs/operating.md.
#
#   export STOPEWATCH_SITE=/srv/stopewatch STOPEWATCH_NAME=north STOPEWATCH_TIMEZONE=Australia/Perth
#   prefect work-pool create stopewatch --type process
#   prefect --no-prompt deploy --prefect-file deploy/prefect.yaml --all
#   prefect worker start --pool stopewatch
name: stopewatch

# The flows come from the installed package, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $STOPEWATCH_SITE }}"

definitions:
  site: &site
    name: "{{ $STOPEWATCH_NAME }}"
    tags: [stopewatch]
    parameters:
      site: "{{ $STOPEWATCH_SITE }}"
    work_pool:
      name: stopewatch

# A power cut would leave a concurrency slot taken, so the flows use locks of their own instead.
deployments:
  - <<: *site
    entrypoint: stopewatch.flows.nightly.nightly
    schedules:
      - cron: "0 2 * * *"
        timezone: "{{ $STOPEWATCH_TIMEZONE }}"

  - <<: *site
    entrypoint: stopewatch.flows.sweep.sweep
    schedules:
      - interval: 300
    # After an outage, this cancels the late runs, which would all start at once. The spare slots
    # let a sweep start, and free those that dead runs hold.
    concurrency_limit:
      limit: 3
      collision_strategy: CANCEL_NEW

  - <<: *site
    entrypoint: stopewatch.flows.monitor.monitor

  - <<: *site
    entrypoint: stopewatch.flows.retrain.retrain
