# The image of the API, the migrations and the CPU worker, and the base image of Dockerfile.gpu.

# pyjpegls (required by highdicom) has no wheel for this Python, and the slim image has no compiler.
FROM python:3.14-trixie AS wheels
COPY constraints.txt .
RUN pip wheel --no-deps --constraint constraints.txt --wheel-dir /wheels pyjpegls

FROM python:3.14-slim-trixie

# LightGBM's wheel links against the system's OpenMP library. The PDF report takes the scripts
# that its own fonts lack, such as Bengali and Ethiopic, from fonts-noto-core.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 fonts-noto-core \
    && rm -rf /var/lib/apt/lists/*
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/source/constraints.txt PIP_FIND_LINKS=/wheels
COPY --from=wheels /wheels /wheels
COPY constraints.txt /source/
# Set TORCH_INDEX to an index of CPU-only torch builds to omit several gigabytes of CUDA libraries.
ARG TORCH_INDEX
RUN pip install ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} --no-deps torch
COPY . /source
RUN pip install /source \
    && useradd --uid 10001 --create-home retinome \
    && install -d -o retinome -m 700 /data /backups

USER retinome
WORKDIR /data
# Fill the Numba cache at build time. A container recompiles only on a different CPU model.
ENV RETINOME_DATA_DIR=/data NUMBA_CACHE_DIR=/home/retinome/compiled
RUN RETINOME_DEVICE=cpu python -c "from retinome.pipeline import warm_up; warm_up()"
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["retinome"]
CMD ["serve", "--host", "0.0.0.0"]
