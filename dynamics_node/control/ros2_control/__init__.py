"""The controller that takes our output: its parameters, guarded messages and the relay."""
