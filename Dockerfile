FROM python:3.12-slim AS build
COPY pyproject.toml README.md LICENSE /source/
COPY ncgt_stream /source/ncgt_stream
COPY connectors /source/connectors
RUN python -m venv /opt/ncgt && /opt/ncgt/bin/pip install --no-cache-dir "/source[confluent,registry,s3]"

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home ncgt && install -d -o ncgt -g ncgt /data
COPY --from=build /opt/ncgt /opt/ncgt
ENV PATH=/opt/ncgt/bin:$PATH NCGT_LISTEN=0.0.0.0:9108 NCGT_STATE=/data/state
USER 10001
WORKDIR /data
# Compile the kernels into the user's cache now, so that a container starts at once.
RUN python -c "from ncgt_stream import Engine; Engine().add_edge('a', 'b')"
VOLUME /data
EXPOSE 9108
HEALTHCHECK --interval=15s --start-period=2m \
    CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:9108/healthz')"]
ENTRYPOINT ["ncgt"]
CMD ["--help"]
