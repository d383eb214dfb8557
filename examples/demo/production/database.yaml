# `make demo` generates an age key, and uses it to encrypt database.env in its copy of this directory.
apiVersion: omninonsense.github.io/v1beta
kind: SOPSGenerator
metadata:
  name: database
envs:
  - database.env
