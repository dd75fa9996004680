# ONNX Runtime has no build for Python 3.15 yet.
ARG BASE=python:3.14-slim

FROM ${BASE} AS build
# The package's build fetches hls.js with npm.
RUN apt-get update && apt-get install --yes --no-install-recommends npm
COPY . /source
RUN python3 -m venv /opt/filterd && /opt/filterd/bin/pip install --no-cache-dir /source \
    && ls /opt/filterd/lib/python3*/site-packages/filterd/static/hls.light.min.js

FROM ${BASE}
COPY --from=build /opt/filterd /opt/filterd
RUN useradd --uid 1000 --no-create-home filterd && install -d -o filterd -m 700 /data
ENV PATH=/opt/filterd/bin:$PATH \
    FILTERD_LISTEN=0.0.0.0:9580 \
    STATE_DIRECTORY=/data/state \
    CACHE_DIRECTORY=/data/cache
USER filterd
WORKDIR /data
VOLUME /data
EXPOSE 9580
HEALTHCHECK --start-period=2m \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:9580/healthz')"]
ENTRYPOINT ["filterd"]
CMD ["run"]
