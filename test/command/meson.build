# test/command
