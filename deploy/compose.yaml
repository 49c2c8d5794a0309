# Set SITE to the site's folder and OWNER to its owner ("$(id -u):$(id -g)").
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
