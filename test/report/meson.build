# test/report
