# test/shim
