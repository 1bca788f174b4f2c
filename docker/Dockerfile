# Build from the repository's root: docker build -f docker/Dockerfile -t remembot .

FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md ./
COPY apps apps
COPY config config
COPY templates templates
COPY docs/owners docs/owners
RUN python -m venv /opt/remembot \
    && /opt/remembot/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --home-dir /data --shell /usr/sbin/nologin remembot \
    && install --directory --owner remembot --group remembot --mode 700 /data
COPY --from=build /opt/remembot /opt/remembot
ENV PATH=/opt/remembot/bin:$PATH REMEMBOT_HOME=/data PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["remembot"]
CMD ["web", "--host", "0.0.0.0"]
