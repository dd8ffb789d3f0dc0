# test/front
