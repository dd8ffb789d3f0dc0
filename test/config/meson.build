# test/config
