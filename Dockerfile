FROM python:3.13-slim AS build
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY service service
RUN python -m venv /opt/firstfault && /opt/firstfault/bin/pip install --no-cache-dir ".[kafka,mcp,postgres]"

FROM python:3.13-slim
COPY --from=build /opt/firstfault /opt/firstfault
RUN useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin firstfault \
    && install --directory --owner 10001 --mode 700 /var/lib/firstfault
USER 10001
# Inside a container, loopback would be out of every sender's reach. Publish the ports with care.
ENV PATH=/opt/firstfault/bin:$PATH \
    FIRSTFAULT_GRPC=0.0.0.0:4317 \
    FIRSTFAULT_HTTP=0.0.0.0:4318 \
    FIRSTFAULT_ADMIN=0.0.0.0:13133 \
    FIRSTFAULT_DATA_DIR=/var/lib/firstfault
VOLUME /var/lib/firstfault
EXPOSE 4317 4318 13133
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 13133); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["firstfault"]
CMD ["serve"]
