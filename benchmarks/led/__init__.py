"""The experiments of the LeD paper. docs/led.md gives the commands."""
