"""Plugins that run as subprocesses: KRM functions, legacy exec plugins and executable generators."""
