FROM python:3.11-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python -m venv /opt/bunkerflow
WORKDIR /source
# The dependencies come first, so that a change of code keeps their layer.
COPY requirements.txt ./
RUN /opt/bunkerflow/bin/pip install --no-deps -r requirements.txt
COPY . .
# That file pins the extras too. As a constraint, it installs none of the development tools.
RUN /opt/bunkerflow/bin/pip install -c requirements-dev.txt ".[managed-identity,object-storage,traces]"

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --no-create-home bunkerflow && install -d -o bunkerflow -g bunkerflow /data
COPY --from=build /opt/bunkerflow /opt/bunkerflow
ENV PATH=/opt/bunkerflow/bin:$PATH PYTHONUNBUFFERED=1 BUNKERFLOW_HOME=/data
USER 10001
WORKDIR /data
EXPOSE 8080
CMD ["bunkerflow", "serve", "--host", "0.0.0.0"]
