# Kustodian with plugins. The build context is a directory of plugins:
#   docker build --file=examples/image/Dockerfile --tag=kustodian-with-plugins examples/plugins
ARG BASE=kustodian:0.1.0
FROM ${BASE}
USER root
COPY . /usr/src/plugins
# For a plugin that is a Python package, use `pip install` instead.
RUN kustodian plugin install /usr/src/plugins
USER 65532
