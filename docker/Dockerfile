# Build from the top of the checkout: docker build -f docker/Dockerfile --target sekisho .

FROM python:3.11-slim-bookworm AS build
COPY pyproject.toml README.md /source/
COPY src /source/src
RUN python -m venv /opt/sekisho && /opt/sekisho/bin/pip install --no-cache-dir "/source[postgresql]"

# The mail server of compose.yaml. It reads the shipped lines, with container addresses for loopback.
FROM debian:bookworm-slim AS postfix
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends postfix ca-certificates \
    && rm -rf /var/lib/apt/lists/*
COPY config/postfix /usr/local/share/sekisho
COPY docker/configure-postfix /usr/local/bin/
RUN configure-postfix /usr/local/share/sekisho /etc/postfix
EXPOSE 25
CMD ["sh", "-c", "postconf -e \"myhostname=$MAIL_HOSTNAME\" \"mynetworks=$MAIL_NETWORKS\" \"relayhost=$MAIL_RELAYHOST\" && exec postfix start-fg"]

FROM python:3.11-slim-bookworm AS sekisho
RUN useradd --system --uid 10025 --home-dir /var/lib/sekisho sekisho \
    && install -d -o sekisho -g sekisho -m 700 /var/lib/sekisho
COPY --from=build /opt/sekisho /opt/sekisho
ENV PATH=/opt/sekisho/bin:$PATH \
    SEKISHO_HOME=/var/lib/sekisho \
    NUMBA_CACHE_DIR=/var/lib/sekisho/cache \
    MPLCONFIGDIR=/var/lib/sekisho/cache
USER 10025
VOLUME /var/lib/sekisho
EXPOSE 10025 8025 9125
HEALTHCHECK --start-period=3m \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9125/health')"]
ENTRYPOINT ["sekisho"]
CMD ["serve"]
