"""The control loops of the operator, one subpackage each."""
