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

# None has a concurrency limit: a power cut would leave its slot taken. The flows lock for themselves.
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

  - <<: *site
    entrypoint: stopewatch.flows.monitor.monitor

  - <<: *site
    entrypoint: stopewatch.flows.retrain.retrain
