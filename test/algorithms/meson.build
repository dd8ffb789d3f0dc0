# test/algorithms
