# The base can be any Debian or Ubuntu image with Python 3.14 or newer and its venv module.
ARG BASE=python:3.14-slim-trixie

FROM ${BASE} AS runtime
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates git gpg gpg-agent openssh-client tini \
    && apt-get clean && rm -rf /var/lib/apt/lists/*
# Python's images ship no bytecode. On a read-only root filesystem, each render worker would recompile its imports.
RUN python3 -c "import compileall, sysconfig; compileall.compile_dir(sysconfig.get_path('stdlib'), quiet=2)"

FROM runtime AS installer
RUN python3 -m venv /opt/kustodian
ENV PATH=/opt/kustodian/bin:$PATH PIP_NO_CACHE_DIR=1

# Debian has no helm. conda-forge provides a static binary, in the version that the tests use.
FROM installer AS helm
ARG HELM_VERSION=4.2.0
RUN pip install py-rattler \
    && python -c "import asyncio, rattler; \
packages = asyncio.run(rattler.solve(['conda-forge'], ['kubernetes-helm==${HELM_VERSION}'], \
    virtual_packages=rattler.VirtualPackage.detect())); \
asyncio.run(rattler.install(packages, '/opt/helm', show_progress=False))"

# Dependencies are a separate layer, so that a source change rebuilds and pushes only a small layer.
FROM installer AS libraries
COPY pyproject.toml constraints.txt /src/
RUN python -c "import tomllib; \
print(*tomllib.load(open('/src/pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
        > /src/requirements.txt \
    && pip install --no-compile --requirement /src/requirements.txt --constraint /src/constraints.txt
RUN python -m compileall -q /opt/kustodian/lib

FROM installer AS package
COPY pyproject.toml README.md LICENSE /src/
COPY operator /src/operator
# pip stays in the dependency layer, for images that add plugins.
RUN pip install --no-deps /src && pip uninstall --yes pip

FROM runtime
# ssh fails if its UID has no passwd entry.
RUN useradd --uid 65532 --no-user-group --home-dir /tmp --no-create-home --shell /usr/sbin/nologin kustodian
COPY --from=helm /opt/helm/bin/helm /usr/local/bin/
COPY --from=libraries /opt/kustodian /opt/kustodian
COPY --from=package /opt/kustodian /opt/kustodian
ENV PATH=/opt/kustodian/bin:$PATH KUSTOMIZE_PLUGIN_HOME=/opt/kustodian/plugins
LABEL org.opencontainers.image.title=Kustodian org.opencontainers.image.licenses=Apache-2.0
USER 65532
EXPOSE 8080
# tini reaps the orphaned subprocesses of git, helm and plugins, and forwards SIGTERM.
ENTRYPOINT ["tini", "--", "kustodian"]
CMD ["operator"]
