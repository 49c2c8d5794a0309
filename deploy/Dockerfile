# From the project's root: docker build -f deploy/Dockerfile -t stopewatch .
FROM python:3.13-slim

# LightGBM needs OpenMP.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
# The base image ships its standard library uncompiled, and every flow run would pay for that.
RUN pip install --no-cache-dir /source \
    && rm -r /source \
    && python -m compileall -q -x site-packages /usr/local/lib/python3.13

RUN useradd --create-home --uid 10001 stopewatch && install -d -o stopewatch /site
USER stopewatch
WORKDIR /site
VOLUME /site
# Compose may run it as the owner of the site's folder, who has no home in the image.
ENV MPLCONFIGDIR=/tmp/matplotlib USER=stopewatch

EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=10s --start-period=120s \
    CMD ["python", "-c", "import httpx, os; scheme = 'https' if os.getenv('STOPEWATCH_CERTIFICATE') else 'http'; httpx.get(scheme + '://127.0.0.1:8000/healthz', verify=False, trust_env=False).raise_for_status()"]
ENTRYPOINT ["stopewatch"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
