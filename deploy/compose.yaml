# Set SITE to the site's folder, OWNER to its owner ("$(id -u):$(id -g)"), and TZ to the mine's
# time zone, such as Australia/Perth.
# The site needs an account before it is served: see docs/operating.md.
name: stopewatch

services:
  stopewatch:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    image: stopewatch:local
    user: ${OWNER:?set OWNER to the uid:gid that owns the site}
    init: true
    # The web app answers to its machine's name, so the container takes the host's.
    uts: host
    environment:
      # A new site takes its time zone, and so its nightly time, from this. A container's is UTC.
      TZ: ${TZ:?set TZ to the time zone of the mine, such as Australia/Perth}
      # To serve HTTPS, set these to files in the site's folder, such as /site/tls/fill.crt.
      STOPEWATCH_CERTIFICATE:
      STOPEWATCH_KEY:
      # The address from which a proxy's requests reach the container, so that it is believed.
      FORWARDED_ALLOW_IPS:
    restart: unless-stopped
    stop_grace_period: 30s
    ports:
      # Set LISTEN=0.0.0.0 to let other machines in.
      - ${LISTEN:-127.0.0.1}:${PORT:-8000}:8000
    volumes:
      - type: bind
        source: ${SITE:?set SITE to the folder of the site}
        target: /site
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
