# test/compress
