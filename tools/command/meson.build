# tools/command
