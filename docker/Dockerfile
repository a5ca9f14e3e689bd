# One image runs the API, the workers and the migrations. Build it from the repository's root.
FROM python:3.11-slim-bookworm AS build
# Where torch comes from. Empty means PyPI, whose Linux build brings CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
COPY . /source
RUN sh /source/docker/install.sh /opt/gleaner

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --create-home gleaner \
    && install -d -o gleaner -g gleaner -m 700 /data/home /data/blobs /data/cache /data/backup
COPY --from=build /opt/gleaner /opt/gleaner
ENV PATH=/opt/gleaner/bin:$PATH \
    GLEANER_HOME=/data/home \
    GLEANER_CACHE_DIR=/data/cache \
    GLEANER_LOG_FORMAT=json \
    GLEANER_LOG_LEVEL=info \
    HF_HOME=/data/cache/huggingface \
    NUMBA_CACHE_DIR=/data/cache/kernels
USER 10001:10001
WORKDIR /data
EXPOSE 8000 50051
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s CMD ["python", "/opt/gleaner/healthcheck.py"]
ENTRYPOINT ["gleaner"]
CMD ["serve", "--host", "0.0.0.0", "--grpc-port", "50051"]
